// Writes the logs as a worker does, for tests and benchmarks that must choose each message's time.
import type { Redis } from "ioredis";
import { keys, scripts } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Vault } from "../../../proto/ts/vault.ts";
import { entryId, type Point, START } from "../cursor.ts";
import { logKeys, STATE } from "../partition-log.ts";

export interface NewEntry {
  partition: number;
  /** The worker's clock, which is the received time of each record that has none. */
  timeMs: number;
  records: pb.Record.$Properties[];
}

export class LogWriter {
  readonly #heads = new Map<number, Point>();
  readonly #skewsMs = new Map<number, number>();

  constructor(
    private readonly redis: Redis,
    private readonly vault: Vault,
  ) {}

  /** Appends them in one transaction. */
  async append(entries: NewEntry[]): Promise<void> {
    const { vault } = this;
    const commands = this.redis.multi();
    for (const { partition, timeMs, records } of entries) {
      const { key, stateKey } = logKeys(partition);
      const last = this.#heads.get(partition) ?? START;
      const head = { timeMs: Math.max(timeMs, last.timeMs), sequence: last.sequence + 1, records: 0 };
      this.#heads.set(partition, head);
      const batch = { records: records.map((record) => ({ receivedAtMs: timeMs, ...record })) };
      const sealed = vault.seal([key, entryId(head)], pb.LogBatch.encode(batch).finish());
      commands
        .xadd(key, entryId(head), keys.entryField, sealed)
        .hincrby(stateKey, STATE.bytes, sealed.length);
      const aheadMs = head.timeMs - timeMs;
      if (aheadMs <= (this.#skewsMs.get(partition) ?? 0)) continue;
      this.#skewsMs.set(partition, aheadMs);
      const skew = pb.LogSkew.encode({ aheadMs }).finish();
      commands.hset(stateKey, STATE.skew, vault.seal([stateKey, STATE.skew], skew));
    }
    for (const partition of new Set(entries.map(({ partition }) => partition))) {
      const { stateKey } = logKeys(partition);
      const head = pb.LogPosition.encode(this.#heads.get(partition) ?? START).finish();
      commands.hset(stateKey, STATE.head, vault.seal([stateKey, STATE.head], head));
    }
    for (const [error] of (await commands.exec()) ?? []) if (error) throw error;
  }

  /** Empties the logs with the worker's own script. */
  async trim(): Promise<void> {
    for (const [partition, { sequence }] of this.#heads) {
      const { key, stateKey } = logKeys(partition);
      await this.redis.eval(scripts.trim_log, 2, key, stateKey, Number.MAX_SAFE_INTEGER, sequence, 0, 0);
    }
  }
}
