// How both kinds of consumer move their cursors.
import { type Cursor, fromStored, furthest, isBefore, START, toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import type { pb } from "../../../proto/ts/server.ts";

/** How often a waiting reader stores how far it has passed over messages that are not the consumer's. */
export const SAVE_INTERVAL_MS = 1000;

export function isAhead(cursor: Cursor, of: Cursor): boolean {
  return of.some((point, partition) => isBefore(point, cursor[partition] ?? START));
}

/** The change that moves a consumer forward to `to`, if that is any further. A cursor never goes back. */
export function advanced(consumer: pb.Consumer, to: Cursor): Pick<pb.Consumer, "cursor"> | undefined {
  const from = fromStored(consumer.cursor);
  return isAhead(to, from) ? { cursor: toStored(furthest(from, to)) } : undefined;
}

/** A cursor from before a restore of Redis may lie beyond the log's end, and would skip what is yet to come. */
export async function withinLog(log: Log, cursor: Cursor): Promise<Cursor> {
  return (await log.start("now")).map((head, partition) => {
    const point = cursor[partition] ?? START;
    return isBefore(head, point) ? head : point;
  });
}
