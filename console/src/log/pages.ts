// The log's reader in the REST API's terms: messages as JSON, and a cursor's faults as refusals.
import { type Cursor, formatCursor, parseCursor } from "../../../lib/log/cursor.ts";
import { CursorTrimmed, type Scan } from "../../../lib/log/scan.ts";
import type { Message } from "../../api/index.ts";
import { messageJson } from "../../api/message-json.ts";
import { mapInTurns } from "../in-turns.ts";
import { Refusal } from "../problem.ts";

export function badCursor(whose: string): Refusal {
  return new Refusal(400, "bad_cursor", `this is not a cursor of ${whose}; pass one back exactly as it came`);
}

export function requireCursor(text: string, partitions: number): Cursor {
  const cursor = parseCursor(text, partitions);
  if (cursor) return cursor;
  throw badCursor("this system's");
}

export async function nextPage(scan: Scan, limit: number): Promise<{ items: Message[]; more: boolean }> {
  const { records, more } = await nextRecords(scan, limit);
  return { items: await mapInTurns(records, messageJson), more };
}

export async function nextRecords(scan: Scan, limit: number): ReturnType<Scan["next"]> {
  try {
    return await scan.next(limit);
  } catch (error) {
    if (!(error instanceof CursorTrimmed)) throw error;
    const detail = `${error.message}; go on from the \`cursor\` given here`;
    throw new Refusal(410, "cursor_trimmed", detail, { cursor: formatCursor(error.resume) });
  }
}
