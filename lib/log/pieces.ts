// Reads one partition's log in order, a bounded piece at a time, and notices what is missing from it.
import { beforeEntry, entryId, isBefore, type Point } from "./cursor.ts";
import type { Entry, PartitionLog } from "./partition-log.ts";

const FETCH_BYTES = 256 * 1024;
const FETCH_ENTRIES = 512;

export interface Piece {
  /** Consecutive, and still sealed. None are left only at the head. */
  entries: Entry[];
  /** Set if entries after the point that was asked for are gone. It is the point before those that are left. */
  afterGap?: Point;
}

/** How many entries to ask for next, so that a read neither stalls Redis nor brings next to nothing. */
export function countAfter(count: number, entries: Entry[]): number {
  const bytes = entries.reduce((sum, { sealed }) => sum + sealed.length, 1);
  return Math.min(4 * count, FETCH_ENTRIES, Math.ceil((FETCH_BYTES * (entries.length || 1)) / bytes));
}

/** At most `count` of the entries between `from` and `head`. */
export async function readPiece(log: PartitionLog, from: Point, head: Point, count: number): Promise<Piece> {
  if (!isBefore(from, head)) return { entries: [] };
  const entries = await log.forward(from, entryId(head), count);
  const resume = entries[0] ? beforeEntry(entries[0].end) : head;
  // After a restore of Redis the sequence may fall, and then nothing that still exists was missed.
  const expected = from.records > 0 ? from.sequence : from.sequence + 1;
  // Stopping short of a hole leaves it for the next read to report.
  const hole = entries.findIndex(({ end }, index) => end.sequence !== resume.sequence + 1 + index);
  return {
    entries: hole < 0 ? entries : entries.slice(0, hole),
    afterGap: resume.sequence >= expected ? resume : undefined,
  };
}

/** All that lies between `from` and `head`. */
export async function* readPieces(log: PartitionLog, from: Point, head: Point): AsyncGenerator<Piece> {
  for (let [point, count] = [from, 1]; isBefore(point, head); ) {
    const piece = await readPiece(log, point, head, count);
    yield piece;
    [point, count] = [piece.entries.at(-1)?.end ?? head, countAfter(count, piece.entries)];
  }
}
