import { BYTE_ORDER_MARK, csvCell } from "../../../lib/csv/write.ts";
import type { Scan } from "../../../lib/log/scan.ts";
import { nextTurn } from "../../../lib/service/turns.ts";
import type { ExportQuery, Message } from "../../api/index.ts";
import { nextPage } from "./pages.ts";

const COLUMNS = [
  "id",
  "from",
  "topic",
  "time",
  "receivedAt",
  "contentType",
  "headers",
  "text",
  "base64",
] as const;
const PIECE_CHARACTERS = 64 * 1024;

function csvLine(message: Message): string {
  const cells = { ...message, headers: JSON.stringify(message.headers) };
  return `${COLUMNS.map((column) => csvCell(cells[column] ?? "")).join(",")}\r\n`;
}

export async function* exportLines(
  scan: Scan,
  format: ExportQuery["format"],
  signal: AbortSignal,
  confirmToken: () => Promise<void>,
): AsyncGenerator<string> {
  if (format === "csv") yield `${BYTE_ORDER_MARK}${COLUMNS.join(",")}\r\n`;
  const line = format === "csv" ? csvLine : (message: Message) => `${JSON.stringify(message)}\n`;
  for (let more = true; more && !signal.aborted; ) {
    const page = await nextPage(scan, 2000);
    await confirmToken();
    more = page.more;
    let piece = "";
    for (const message of page.items) {
      piece += line(message);
      if (piece.length < PIECE_CHARACTERS) continue;
      yield piece;
      piece = "";
      await nextTurn();
    }
    if (piece) yield piece;
  }
}
