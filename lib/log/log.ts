import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { SealedHash } from "../store/sealed-hash.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import { afterEntry, beforeEntry, type Cursor, entryId, isBefore, type Point, START } from "./cursor.ts";

export interface Entry {
  /** The point after it. */
  end: Point;
  sealed: Buffer;
}

/** The partitions' logs. Every command here stays within one partition. */
export class Log {
  constructor(readonly store: SealedStore) {}

  async head(partition: number): Promise<Point> {
    const head = await new SealedHash(this.store, keyOf(keys.state, partition), pb.LogPosition).get("head");
    return head ? { timeMs: head.timeMs, sequence: head.sequence, records: 0 } : START;
  }

  /** The point before the oldest entry that is left. */
  async tail(partition: number): Promise<Point> {
    return afterEntry((await this.store.redis.hget(keyOf(keys.state, partition), "trimmed")) ?? "");
  }

  /** Where reading begins: before everything, after everything, or at a time. */
  start(at: "oldest" | "now" | number): Promise<Cursor> {
    return Promise.all(
      this.store.partitions.map(async (partition) => {
        if (at === "now") return this.head(partition);
        const earlier =
          at !== "oldest" && at > 0 ? await this.backward(partition, String(at - 1), "-", 1) : [];
        return earlier[0]?.end ?? this.tail(partition);
      }),
    );
  }

  /** The entries that lie wholly or partly after `from`. */
  async forward(partition: number, from: Point, lastId: string, count: number): Promise<Entry[]> {
    const first = from.records > 0 ? entryId(from) : `(${entryId(from)}`;
    return toEntries(
      await this.store.redis.xrangeBuffer(keyOf(keys.log, partition), first, lastId, "COUNT", count),
    );
  }

  async backward(partition: number, fromId: string, lastId: string, count: number): Promise<Entry[]> {
    const key = keyOf(keys.log, partition);
    return toEntries(await this.store.redis.xrevrangeBuffer(key, fromId, lastId, "COUNT", count));
  }

  open(partition: number, { end, sealed }: Entry): Buffer | undefined {
    return this.store.open([keyOf(keys.log, partition), entryId(end)], sealed);
  }

  /** The age of the oldest entry that a reader has yet to pass. */
  async lagMs(cursor: Cursor): Promise<number> {
    const times = cursor.map(async (point, partition) => {
      if (!isBefore(point, await this.head(partition))) return Number.POSITIVE_INFINITY;
      return (await this.forward(partition, point, "+", 1))[0]?.end.timeMs ?? point.timeMs;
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

function toEntries(found: [id: Buffer, fields: Buffer[]][]): Entry[] {
  return found.map(([id, fields]) => ({
    end: afterEntry(id.toString()),
    sealed: fields[1] ?? Buffer.alloc(0),
  }));
}
