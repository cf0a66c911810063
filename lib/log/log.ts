import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { SealedHash } from "../store/sealed-hash.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import { beforeEntry, type Cursor, isBefore, type Point } from "./cursor.ts";
import { PartitionLog } from "./partition-log.ts";

/** The partitions' logs together. Every command here stays within one partition. */
export class Log {
  readonly #partitions: PartitionLog[] = [];

  constructor(readonly store: SealedStore) {}

  of(partition: number): PartitionLog {
    this.#partitions[partition] ??= new PartitionLog(this.store, partition);
    return this.#partitions[partition];
  }

  /** Where reading begins: before everything, after everything, or at a time. */
  start(at: "oldest" | "now" | number): Promise<Cursor> {
    return Promise.all(
      this.store.partitions.map((partition) => {
        const log = this.of(partition);
        if (at === "now") return log.head();
        return at === "oldest" ? log.tail() : log.startFor(at);
      }),
    );
  }

  /** Where a newest-first read begins, so as to skip what came long after `untilMs`. */
  end(untilMs: number): Promise<Cursor> {
    return Promise.all(this.store.partitions.map((partition) => this.of(partition).endFor(untilMs)));
  }

  /** The age of the oldest entry that a reader has yet to pass. */
  async lagMs(cursor: Cursor): Promise<number> {
    const times = cursor.map(async (point, partition) => {
      const log = this.of(partition);
      if (!isBefore(point, await log.head())) return Number.POSITIVE_INFINITY;
      return (await log.forward(point, "+", 1))[0]?.end.timeMs ?? point.timeMs;
    });
    return Math.max(0, Date.now() - Math.min(...(await Promise.all(times))));
  }

  /** Keeps what lies after `point` from being trimmed, until `point` is `undefined`. */
  async hold(reader: string, partition: number, point: Point | undefined): Promise<void> {
    const holds = new SealedHash(this.store, keyOf(keys.holds, partition), pb.LogPosition);
    await (point ? holds.put(reader, point.records > 0 ? beforeEntry(point) : point) : holds.delete(reader));
  }

  async holders(): Promise<Set<string>> {
    const { redis, partitions } = this.store;
    return new Set(
      (await Promise.all(partitions.map((partition) => redis.hkeys(keyOf(keys.holds, partition))))).flat(),
    );
  }
}
