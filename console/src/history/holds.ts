// The archive's holds, which keep the worker from trimming what it has yet to take.
import { HOLDER_PREFIX } from "../../../lib/archive/archive.ts";
import { NO_ARCHIVE } from "../../../lib/archive/settings.ts";
import { isBefore, isSame, type Point, pointOf, START } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";

/** Stands in until an archive has been opened for the first time, and its own name is known. */
const FIRST_HOLDER = `${HOLDER_PREFIX}first`;
/** Another archive that stays behind for this long has been moved or lost. If it has not, it makes its hold again. */
const ABANDONED_MS = 2 * 60_000;

/** At a console's start. One that is not told about the archive leaves it to the others. */
export async function settleHolds(log: Log, archive: string | undefined): Promise<void> {
  if (!archive) return;
  const holders = [...(await log.holders())].filter((holder) => holder.startsWith(HOLDER_PREFIX));
  for (const partition of log.store.partitions) {
    if (archive === NO_ARCHIVE) for (const holder of holders) await log.hold(holder, partition, undefined);
    else if (holders.length === 0) await log.hold(FIRST_HOLDER, partition, START);
  }
}

export class PartitionHold {
  readonly #holds;
  /** What the hold was last made to fit. */
  #settled = "";
  readonly #others = new Map<string, { held: Point; atMs: number }>();

  constructor(
    private readonly log: Log,
    private readonly partition: number,
  ) {
    this.#holds = new SealedHash(log.store, keyOf(keys.holds, partition), pb.LogPosition);
  }

  /** Lets the log be trimmed up to `end`, which the archive has reached. */
  async moveTo(holder: string, end: Point): Promise<void> {
    const { log, partition } = this;
    const stored = await log.store.redis.hgetallBuffer(this.#holds.key);
    const positionOf = (name: string): Point => pointOf(this.#holds.open(name, stored[name]));
    const situation = (held: Point): string => JSON.stringify([holder, end, held.timeMs, held.sequence]);
    if (!stored[holder] || situation(positionOf(holder)) !== this.#settled) {
      // After a restore of Redis, the archive has entries that the log lacks, whose numbers will be used again.
      const held = await log.of(partition).lastUpTo(end);
      if (isBefore(held, end)) await log.supersede(partition, end);
      if (!stored[holder] || !isSame(positionOf(holder), held)) await log.hold(holder, partition, held);
      this.#settled = situation(held);
    }
    for (const other of Object.keys(stored)) {
      if (other === holder || !other.startsWith(HOLDER_PREFIX)) continue;
      if (other === FIRST_HOLDER || this.#isAbandoned(other, positionOf(other), end))
        await log.hold(other, partition, undefined);
    }
  }

  #isAbandoned(holder: string, held: Point, end: Point): boolean {
    const seen = this.#others.get(holder);
    if (seen && isSame(seen.held, held) && isBefore(held, end))
      return performance.now() > seen.atMs + ABANDONED_MS;
    this.#others.set(holder, { held, atMs: performance.now() });
    return false;
  }
}
