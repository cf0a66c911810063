// The part of a log that the archive has yet to take.

import { haveOneWriter, type Vault, VaultError } from "../../proto/ts/vault.ts";
import { isBefore, type Point } from "../log/cursor.ts";
import type { Log } from "../log/log.ts";
import type { Entry, PartitionLog } from "../log/partition-log.ts";
import { FETCH_ENTRIES, readPiece } from "../log/pieces.ts";
import { addon, type Packed } from "./addon.ts";
import { ArchiveError } from "./database.ts";

export const STRETCH_BYTES = 4 * 1024 * 1024;
/** Redis answers no one else during a read. */
const READ_BYTES = 256 * 1024;

export interface Stretch extends Packed {
  start: Point;
  /** Its first entry, if it has any. */
  first?: Point;
  end: Point;
  /** The log no longer had the entries before `start`. */
  gap: boolean;
  /** Of its entries. */
  bytes: number;
}

/** Each entry's key, if it has one. */
function keysOf(log: PartitionLog, vault: Vault, entries: Entry[]): (Buffer | undefined)[] {
  const keys = new Array<Buffer | undefined>(entries.length);
  // Backwards, since a key that may open an entry may open its writer's earlier ones too.
  for (let at = entries.length - 1; at >= 0; at--) {
    const [entry, next] = [entries[at] as Entry, entries[at + 1]];
    try {
      const known = next && haveOneWriter(entry.sealed, next.sealed) ? keys[at + 1] : undefined;
      keys[at] = known ?? vault.cipherKeyOf(log.placeOf(entry), entry.sealed);
    } catch (error) {
      if (!(error instanceof VaultError)) throw error;
      // This reports it, as for any other reader.
      log.open(entry);
    }
  }
  return keys;
}

async function pack(log: PartitionLog, vault: Vault, entries: Entry[]): Promise<Packed> {
  const [keys, given, items] = [keysOf(log, vault, entries), [] as Entry[], [] as (number | Buffer)[]];
  entries.forEach((entry, at) => {
    const key = keys[at];
    if (!key) return;
    items.push(entry.end.timeMs, entry.end.sequence, key, entry.sealed);
    given.push(entry);
  });
  if (given.length === 0) return { chunks: [], topics: [] };
  const { forged, ...packed } = await addon().pack(log.key, items).catch(ArchiveError.rethrow);
  for (const index of forged)
    if (log.open(given[index] as Entry)) throw new ArchiveError("its addon could not open a sound log entry");
  return packed;
}

/** The consecutive entries after `from`, up to `head` or a size, in chunks. Entries that do not open are passed over. */
export async function readStretch(
  log: Log,
  partition: number,
  from: Point,
  head: Point,
  mostBytes = STRETCH_BYTES,
): Promise<Stretch> {
  const [source, taken] = [log.of(partition), [] as Entry[]];
  let [start, end, bytes] = [from, from, 0];
  while (isBefore(end, head) && bytes < mostBytes) {
    const { entries, afterGap } = await readPiece(
      source,
      end,
      head,
      FETCH_ENTRIES,
      Math.min(READ_BYTES, mostBytes),
    );
    if (afterGap && taken.length > 0) break;
    if (afterGap) start = end = afterGap;
    if (entries.length === 0) break;
    for (const entry of entries) bytes += entry.sealed.length;
    taken.push(...entries);
    end = taken.at(-1)?.end ?? end;
  }
  const packed = await pack(source, log.store.vault, taken);
  return { ...packed, start, first: taken[0]?.end, end, gap: start !== from, bytes };
}
