// The part of a log that the archive has yet to take.

import { type Vault, VaultError } from "../../proto/ts/vault.ts";
import { isBefore, type Point } from "../log/cursor.ts";
import type { Log } from "../log/log.ts";
import type { Entry, PartitionLog } from "../log/partition-log.ts";
import { FETCH_ENTRIES, readPiece } from "../log/pieces.ts";
import { nextTurn } from "../service/turns.ts";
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

async function pack(log: PartitionLog, vault: Vault, entries: Entry[]): Promise<Packed> {
  const [given, items] = [[] as Entry[], [] as (number | Buffer)[]];
  for (const entry of entries) {
    const turn = nextTurn();
    if (turn) await turn;
    try {
      items.push(entry.end.timeMs, entry.end.sequence, ...vault.partsOf(log.placeOf(entry), entry.sealed));
      given.push(entry);
    } catch (error) {
      if (!(error instanceof VaultError)) throw error;
      // This reports it, as for any other reader.
      log.open(entry);
    }
  }
  if (given.length === 0) return { chunks: [], topics: [] };
  const { forged, ...packed } = await addon().pack(items).catch(ArchiveError.rethrow);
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
