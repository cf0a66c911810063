// The part of a log that the archive has yet to take.
import { isBefore, type Point } from "../log/cursor.ts";
import type { PartitionLog } from "../log/partition-log.ts";
import { FETCH_ENTRIES, readPiece } from "../log/pieces.ts";
import { nextTurn } from "../service/turns.ts";
import { addon, type Packed } from "./addon.ts";
import { ArchiveError } from "./database.ts";

export const STRETCH_BYTES = 4 * 1024 * 1024;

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

/** The consecutive entries after `from`, up to `head` or a size, in chunks. Entries that do not open are passed over. */
export async function readStretch(
  log: PartitionLog,
  from: Point,
  head: Point,
  mostBytes = STRETCH_BYTES,
): Promise<Stretch> {
  const batches: { end: Point; batch: Buffer }[] = [];
  let [start, end, bytes] = [from, from, 0];
  let first: Point | undefined;
  while (isBefore(end, head) && bytes < mostBytes) {
    const { entries, afterGap } = await readPiece(log, end, head, FETCH_ENTRIES);
    if (afterGap && first) break;
    if (afterGap) start = end = afterGap;
    if (entries.length === 0) break;
    for (const entry of entries) {
      await nextTurn();
      const batch = log.open(entry);
      if (batch) batches.push({ end: entry.end, batch });
      first ??= entry.end;
      end = entry.end;
      bytes += entry.sealed.length;
    }
  }
  const packed =
    batches.length > 0 ? await addon().pack(batches).catch(ArchiveError.rethrow) : { chunks: [], topics: [] };
  return { ...packed, start, first, end, gap: start !== from, bytes };
}
