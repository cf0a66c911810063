import constants from "../../../proto/constants.json" with { type: "json" };
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";
import { Refusal } from "../problem.ts";
import type { Store } from "../store/store.ts";

/** Few, since each value can be nearly 1 MiB, and a reply takes memory in a Redis that may be full. */
export const VALUES_PER_READ = 16;
const CURSOR = /^(\d{1,3})-(\d{1,19})$/;

interface Found {
  field: Buffer;
  topic: string;
  loggedMs: number;
}

/** Finds the topics that have a retained message. Their fields are keyed hashes, so every value must be opened. */
export class RetainedSearch {
  #partitionsDone: number;
  #scanCursor: string;

  constructor(
    private readonly store: Store,
    private readonly filter: string,
    cursor = "0-0",
  ) {
    const [, partitionsDone, scanCursor] = CURSOR.exec(cursor) ?? [];
    if (!scanCursor || Number(partitionsDone) >= store.partitions.length)
      throw new Refusal(
        400,
        "bad_cursor",
        "this is not a cursor of this route's; pass one back exactly as it came",
      );
    this.#partitionsDone = Number(partitionsDone);
    this.#scanCursor = scanCursor;
  }

  /** Where a later search goes on. Undefined once all has been searched. */
  get cursor(): string | undefined {
    const done = this.#partitionsDone === this.store.partitions.length;
    return done ? undefined : `${this.#partitionsDone}-${this.#scanCursor}`;
  }

  /** The matching topics among the next few values. A topic may come again until it has been cleared. */
  async next(): Promise<string[]> {
    // The console's own partition is first, because every topic that it clears adds a value there.
    const key = this.#keyAfterOwn(this.#partitionsDone);
    const [next, flat] = await this.store.redis.hscanBuffer(key, this.#scanCursor, "COUNT", VALUES_PER_READ);
    this.#scanCursor = next.toString();
    if (this.#scanCursor === "0") this.#partitionsDone++;

    const found: Found[] = [];
    for (let index = 0; index < flat.length; index += 2) {
      const field = flat[index] as Buffer;
      const { record, logged } = this.#open(key, field, flat[index + 1]) ?? {};
      const { topic, payload } = record?.content ?? {};
      // A value with no payload marks a topic that is cleared already.
      if (topic && payload?.length && covers(this.filter, topic))
        found.push({ field, topic, loggedMs: logged?.timeMs ?? 0 });
    }
    return (await this.#notYetCleared(found)).map(({ topic }) => topic);
  }

  /** A message that the console has cleared stays in its sender's partition until the worker next tidies up. */
  async #notYetCleared(found: Found[]): Promise<Found[]> {
    if (found.length === 0) return found;
    const key = this.#keyAfterOwn(0);
    const own = await this.store.redis.hmgetBuffer(key, ...found.map(({ field }) => field));
    return found.filter(
      ({ field, loggedMs }, index) => (this.#open(key, field, own[index])?.logged?.timeMs ?? 0) <= loggedMs,
    );
  }

  #keyAfterOwn(steps: number): string {
    const { store } = this;
    return keyOf(
      keys.retained,
      (store.partitionOf(constants.consoleClient) + steps) % store.partitions.length,
    );
  }

  #open(key: string, field: Buffer, sealed: Buffer | null | undefined): pb.Retained | undefined {
    const plaintext = this.store.open([key, field], sealed);
    return plaintext && pb.Retained.decode(plaintext);
  }
}
