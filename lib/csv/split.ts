// Finds a file's separator, and splits it into rows.
import { parse } from "#csv-parse";
import { CsvError } from "./error.ts";

export interface Row {
  /** Where it begins in the file, counting from 1. */
  line: number;
  /** Without quotes, and without spaces at either end. */
  cells: string[];
  /** As it stands in the file, without its line end. */
  text: string;
}

// Of two that fit equally the earlier wins, as commas also turn up in numbers and text.
const SEPARATORS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 200;

/** Blank rows are left out. */
function splitBy(separator: string, text: string, to?: number): Row[] {
  const lines = text.split("\n");
  const rows: Row[] = [];
  let done = 0;
  const take = (record: string[]): null => {
    const line = done + 1;
    done += record.join("").split("\n").length;
    const cells = record.map((cell) => cell.replace(/^[\s\u200b]+/, "").trimEnd());
    if (cells.some(Boolean)) rows.push({ line, cells, text: lines.slice(line - 1, done).join("\n") });
    return null;
  };
  try {
    parse(text, {
      delimiter: separator,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      ltrim: true,
      to,
      on_record: take,
    });
  } catch (error) {
    // A sample may end within quotes, and a wrong separator may misplace them.
    if (to) return rows;
    if ((error as { code?: string }).code !== "CSV_QUOTE_NOT_CLOSED") throw error;
    throw new CsvError("a quotation mark is opened here and never closed", done + 1);
  }
  return rows;
}

/** The most common number of cells in a row, and the share of rows that have it. */
export function usualWidth(widths: number[]): { width: number; share: number } {
  const counts = new Map<number, number>();
  for (const width of widths) counts.set(width, (counts.get(width) ?? 0) + 1);
  const [width = 0, count = 0] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [];
  return { width, share: count / Math.max(widths.length, 1) };
}

function findSeparator(text: string, isHeader?: (row: Row) => boolean): string {
  const sample = text.slice(0, 1 << 18);
  let best = { separator: ",", fit: 0 };
  for (const separator of SEPARATORS) {
    const rows = splitBy(separator, sample, SAMPLE_ROWS);
    if (rows.some((row) => row.cells.length > 1 && isHeader?.(row))) return separator;
    const widths = rows.map(({ cells }) => cells.length).filter((width) => width > 1);
    const fit = usualWidth(widths).share * widths.length;
    if (fit > best.fit) best = { separator, fit };
  }
  return best.separator;
}

export function split(text: string, isHeader?: (row: Row) => boolean): { rows: Row[]; separator: string } {
  // Excel's own way to name the separator.
  const [hint = "", named] = /^"?sep=(.)"?.*/i.exec(text) ?? [];
  const body = text.slice(hint.length);
  const separator = named ?? findSeparator(body, isHeader);
  return { rows: splitBy(separator, body), separator };
}
