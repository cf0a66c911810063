// The `cursor` of a shared consumer's page: a place in the log, and the right to move the consumer there.
import { type Cursor, formatCursor } from "../../../lib/log/cursor.ts";
import { badCursor, requireCursor } from "../log/pages.ts";

export interface Ticket {
  /** The consumer's, so that a ticket cannot move a later consumer of the same name. */
  createdAtMs: number;
  /** Empty if the ticket passes no message: it is an empty page's, or skips what was trimmed. */
  claimId: string;
  to: Cursor;
}

export function formatTicket({ createdAtMs, claimId, to }: Ticket): string {
  return `${createdAtMs}.${claimId}.${formatCursor(to)}`;
}

export function requireTicket(text: string, createdAtMs: number, partitions: number): Ticket {
  const [owner, claimId = "", cursor = "", ...rest] = text.split(".", 4);
  if (owner === String(createdAtMs) && rest.length === 0)
    return { createdAtMs, claimId, to: requireCursor(cursor, partitions) };
  throw badCursor("this shared consumer's");
}
