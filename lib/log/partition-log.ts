// One partition's log as Redis holds it. No other TypeScript knows its keys, its fields or where a value is sealed.
import type { Redis } from "ioredis";
import { keyOf, keys, scripts } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import type { Place } from "../../proto/ts/vault.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import { afterEntry, entryId, isBefore, later, type Point } from "./cursor.ts";

/** The fields of a partition's `state` hash that describe its log. */
export const STATE = {
  head: "head",
  trimmed: "trimmed",
  bytes: "log_bytes",
  skew: "skew",
  marked: "marked",
  routed: "routed",
  limit: "log_limit",
  superseded: "superseded",
} as const;

const END_FIELDS = [STATE.head, STATE.trimmed, STATE.superseded];

/** How much later than its records' times an entry's id may be without the worker storing a skew. */
export const COMMIT_SLACK_MS = 5000;

/** A read ends with the entry that brings it to this size. */
const READ_BYTES = 128 * 1024;

/** Its `open` decides what becomes of a damaged value: it may throw, or give `undefined`. */
export type LogStore = Pick<SealedStore, "redis" | "open">;

export interface Entry {
  /** The point after it. */
  end: Point;
  sealed: Buffer;
}

export interface Ends {
  /** The point after the newest entry. After a restore of Redis, that may be one which only the archive has. */
  head: Point;
  /** The point before the oldest entry that is left. */
  tail: Point;
  /** Up to here, entries are to be read from the archive. */
  seam: Point;
}

export function logKeys(partition: number): { key: string; stateKey: string } {
  return { key: keyOf(keys.log, partition), stateKey: keyOf(keys.state, partition) };
}

export class PartitionLog {
  readonly key: string;
  readonly stateKey: string;

  constructor(
    private readonly store: LogStore,
    partition: number,
  ) {
    ({ key: this.key, stateKey: this.stateKey } = logKeys(partition));
  }

  /** The point after the newest entry. */
  async head(): Promise<Point> {
    return (await this.ends()).head;
  }

  async ends(): Promise<Ends> {
    return this.#endsOf(await this.store.redis.hmgetBuffer(this.stateKey, ...END_FIELDS));
  }

  /** Roughly how much has been logged after `point`, and how much the log may hold, if it is short of room. */
  async sizeAfter(point: Point): Promise<{ head: Point; bytes: number; limitBytes: number }> {
    const [bytes, limit, ...rest] = await this.store.redis.hmgetBuffer(
      this.stateKey,
      STATE.bytes,
      STATE.limit,
      ...END_FIELDS,
    );
    const { head, tail } = await this.#endsOf(rest);
    const share = (head.sequence - point.sequence) / (head.sequence - tail.sequence);
    return {
      head,
      // The sequence falls when Redis is restored.
      bytes: isBefore(point, head) ? Number(`${bytes ?? 0}`) * (share > 0 && share < 1 ? share : 1) : 0,
      limitBytes: Number(`${limit ?? Number.POSITIVE_INFINITY}`),
    };
  }

  async #endsOf([sealed, trimmed, superseded]: (Buffer | null)[]): Promise<Ends> {
    const tail = afterEntry(trimmed?.toString() ?? "");
    const seam = later(tail, afterEntry(superseded?.toString() ?? ""));
    // A head that was lost or damaged must not make the log look empty.
    const head = this.openHead(sealed) ?? (await this.backward("+", "-", 1))[0]?.end ?? tail;
    return { head: later(head, seam), tail, seam };
  }

  /** The point before the oldest entry that is left. */
  async tail(): Promise<Point> {
    return afterEntry((await this.store.redis.hget(this.stateKey, STATE.trimmed)) ?? "");
  }

  /** The point after the last entry that this log has had up to `point`, as far as it still shows. */
  async lastUpTo(point: Point): Promise<Point> {
    return (await this.backward(entryId(point), "-", 1))[0]?.end ?? this.tail();
  }

  /**
   * The entries so far that hold a record received before `untilMs` all have ids earlier than this.
   * Ids never go back, so they run ahead of the records' times once a clock has been set back.
   */
  async idLimitMs(untilMs: number): Promise<number> {
    if (!Number.isFinite(untilMs)) return untilMs;
    const sealed = await this.store.redis.hgetBuffer(this.stateKey, STATE.skew);
    if (!sealed) return untilMs + COMMIT_SLACK_MS;
    const skew = this.store.open([this.stateKey, STATE.skew], sealed);
    return skew ? untilMs + COMMIT_SLACK_MS + pb.LogSkew.decode(skew).aheadMs : Number.POSITIVE_INFINITY;
  }

  /** The point after the last entry whose id is earlier than this. */
  async lastBefore(idTimeMs: number): Promise<Point | undefined> {
    return idTimeMs > 0 ? (await this.backward(String(idTimeMs - 1), "-", 1))[0]?.end : undefined;
  }

  /** The first entries that lie wholly or partly after `from`: `count` of them, or fewer if they are large. */
  forward(from: Point, lastId: string, count: number, bytes = READ_BYTES): Promise<Entry[]> {
    return this.#read("XRANGE", from.records > 0 ? entryId(from) : `(${entryId(from)}`, lastId, count, bytes);
  }

  backward(fromId: string, lastId: string, count: number): Promise<Entry[]> {
    return this.#read("XREVRANGE", fromId, lastId, count);
  }

  async #read(
    command: string,
    firstId: string,
    lastId: string,
    count: number,
    bytes = READ_BYTES,
  ): Promise<Entry[]> {
    const { redis } = this.store;
    const range = [this.key, firstId, lastId];
    const found = await (count === 1
      ? redis.callBuffer(command, [...range, "COUNT", 1])
      : redis.callBuffer("eval", [scripts.read_log, 1, this.key, command, firstId, lastId, count, bytes]));
    return (found as [id: Buffer, fields: Buffer[]][]).map(([id, fields]) => ({
      end: afterEntry(id.toString()),
      sealed: fields[1] ?? Buffer.alloc(0),
    }));
  }

  /** Blocks `connection` until there is an entry after `point`, or the time is up. */
  async awaitEntry(connection: Redis, point: Point, timeoutMs: number): Promise<void> {
    await connection.xreadBuffer("COUNT", 1, "BLOCK", timeoutMs, "STREAMS", this.key, entryId(point));
  }

  /** The entry's LogBatch, still encoded. */
  open(entry: Entry): Buffer | undefined {
    return this.store.open(this.placeOf(entry), entry.sealed);
  }

  placeOf({ end }: Entry): Place {
    return [this.key, entryId(end)];
  }

  openHead(sealed: Buffer | null | undefined): Point | undefined {
    const plaintext = this.store.open([this.stateKey, STATE.head], sealed);
    if (!plaintext) return undefined;
    const { timeMs, sequence } = pb.LogPosition.decode(plaintext);
    return { timeMs, sequence, records: 0 };
  }
}
