import constants from "../../proto/constants.json" with { type: "json" };
import type { pb } from "../../proto/ts/server.ts";
import { covers } from "../../proto/ts/topics.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import type { EntryRecords } from "./entry-records.ts";

/** Which messages a reader wants. */
export class Selection {
  readonly sinceMs: number;
  readonly untilMs: number;
  readonly #filter: string;
  readonly #from: string | undefined;
  /** Bytes that every wanted record holds. Looking for them is far cheaper than decoding. */
  readonly #needle: Buffer;

  constructor(wanted: { filter: string; from?: string; sinceMs?: number; untilMs?: number }) {
    this.#filter = wanted.filter;
    this.#from = wanted.from || undefined;
    this.sinceMs = wanted.sinceMs ?? 0;
    this.untilMs = wanted.untilMs ?? Number.POSITIVE_INFINITY;
    const literals = [...wanted.filter.split(/\/?[+#]\/?/), wanted.from ?? ""];
    this.#needle = Buffer.from(
      literals.reduce((longest, text) => (text.length > longest.length ? text : longest)),
    );
  }

  /** A message is in its sender's partition. A topic does not tell that, as an app may publish to any. */
  partitions(store: SealedStore): number[] {
    const [first, about = "#"] = this.#filter.split("/");
    if (first === constants.eventsTopic && !["#", "+"].includes(about)) return [store.partitionOf(about)];
    return this.#from && this.#from !== constants.workerClient
      ? [store.partitionOf(this.#from)]
      : store.partitions;
  }

  /** False if no record of this entry can be wanted. */
  mayWant({ batch }: EntryRecords): boolean {
    return this.#needle.length === 0 || batch.includes(this.#needle);
  }

  pick(entry: EntryRecords, index: number): pb.Record | undefined {
    if (this.#needle.length > 0 && !entry.encoded[index]?.includes(this.#needle)) return undefined;
    const record = entry.record(index);
    const wanted =
      (!this.#from || record.sender === this.#from) &&
      record.receivedAtMs >= this.sinceMs &&
      record.receivedAtMs < this.untilMs &&
      covers(this.#filter, record.content?.topic ?? "");
    return wanted ? record : undefined;
  }
}
