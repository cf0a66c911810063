// Reads a logger's file: each row as JSON, with its time if a column is named for that.
import type { Note, ReadingOptions } from "./options.ts";
import { passOverUnits, refuseRemarks } from "./remarks.ts";
import { type Row, readTable } from "./table.ts";
import { readTimes } from "./time/column.ts";
import { columnReader, provenMark, toJson, withPlainDigits } from "./values.ts";

export interface Reading extends Pick<Row, "line" | "text"> {
  /** An object by column name, as JSON text. A missing value is null. */
  json: string;
  /** When it was captured, if `timeColumn` is set. */
  timeMs?: number;
}

export function readReadings(
  bytes: Uint8Array,
  options: ReadingOptions = {},
): { columns: string[]; readings: Reading[]; notes: Note[] } {
  const table = readTable(bytes, options);
  for (const row of table.rows) row.cells = row.cells.map(withPlainDigits);
  passOverUnits(table);
  refuseRemarks(table);
  const times = options.timeColumn === undefined ? [] : readTimes(table, options.timeColumn, options);
  const fileMark = provenMark(table.rows.flatMap(({ cells }) => cells));
  const readers = table.columns.map((name, index) => ({
    key: JSON.stringify(name),
    read: columnReader(table, index, fileMark, options.decimal),
  }));
  const readings = table.rows.map(({ line, text, cells }, row) => ({
    line,
    text,
    json: `{${readers.map(({ key, read }, index) => `${key}:${toJson(read(cells[index] ?? "", line))}`).join(",")}}`,
    timeMs: times[row],
  }));
  return { columns: table.columns, readings, notes: table.notes };
}
