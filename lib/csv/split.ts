// Finds a file's separator, and splits it into rows.
import { parse } from "#csv-parse";
import { CsvError } from "./error.ts";
import { type Limits, pastLimit } from "./limits.ts";
import { findIndex, type Steps } from "./steps.ts";

export interface Row {
  /** Where it begins in the file, counting from 1. */
  line: number;
  /** Without quotes, and without spaces at either end. */
  cells: string[];
  /** As it stands in the file, without its line end. */
  text: string;
}

export const filled = (row: Row): number => row.cells.filter(Boolean).length;
/** How many cells it has, less the empty ones at its end. */
export const extent = (row: Row): number => row.cells.findLastIndex(Boolean) + 1;

// Of two that fit equally the earlier wins, as commas also turn up in numbers and text.
const SEPARATORS = ["\t", ";", "|", ","];
const SAMPLE = { lines: 200, characters: 256 * 1024 };
/** The parser cannot pause, so it is given this much at a time. */
const WINDOW = { lines: 200, characters: 16 * 1024 };
/** Comments, titles and repeated headers are told from rows only later, so the early count leaves room for them. */
const SPARE_ROWS = 10_000;

/** The end of the line that reaches `characters` from `start`, or of an earlier one after this many `lines`. */
function windowEnd(text: string, start: number, { lines, characters }: typeof WINDOW): number {
  let end = start;
  for (let count = 0; count < lines && end < text.length && end - start < characters; count++)
    end = text.indexOf("\n", end) + 1 || text.length;
  return end;
}

interface Place {
  offset: number;
  line: number;
}

/** Adds the rows that end before `end`, up to a window's number, without the blank ones. Moves `place` past them. */
function parseWindow(separator: string, text: string, place: Place, end: number, rows: Row[]): void {
  let records = 0;
  const take = (record: string[]): null => {
    records++;
    const { offset, line } = place;
    const lines = record.join("").split("\n").length;
    place.line += lines;
    place.offset = windowEnd(text, offset, { lines, characters: text.length });
    const cells = record.map((cell) => cell.replace(/^[\s\u200b]+/, "").trimEnd());
    if (cells.some(Boolean))
      rows.push({ line, cells, text: text.slice(offset, place.offset).replace(/\n$/, "") });
    return null;
  };
  try {
    parse(text.slice(place.offset, end), {
      delimiter: separator,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      ltrim: true,
      to: WINDOW.lines,
      on_record: take,
    });
    if (records < WINDOW.lines) place.offset = end;
  } catch (error) {
    // The window may end within quotes. That row is then the first of the next window.
    if ((error as { code?: string }).code === "CSV_QUOTE_NOT_CLOSED") return;
    throw new CsvError("this line cannot be read as CSV; check its quotation marks", place.line);
  }
}

/** Adds to `rows`, so that those before a fault are kept. Stops after about `lastLine`. */
function* splitBy(
  separator: string,
  text: string,
  limits: Limits,
  rows: Row[],
  { firstLine = 1, lastLine = Infinity },
): Steps<void> {
  const place = { offset: 0, line: firstLine };
  const rowTooLong = (line: number) =>
    pastLimit(limits.rowCharacters, "characters in a row", "shorten it, or close its quotation mark", line);
  for (let window = WINDOW; place.offset < text.length && place.line <= lastLine; ) {
    const { offset, line } = place;
    let end = windowEnd(text, offset, window);
    const furthest = offset + limits.rowCharacters;
    const isCut = end > furthest + 1;
    if (isCut) end = text.lastIndexOf("\n", furthest) + 1;
    if (end > offset) parseWindow(separator, text, place, end, rows);
    if (place.offset > offset) window = WINDOW;
    else if (isCut) throw rowTooLong(line);
    else if (end === text.length)
      throw new CsvError("a quotation mark is opened here and never closed", line);
    // One row is larger than the window. Doubling keeps the work linear.
    else window = { lines: 2 * window.lines, characters: 2 * Math.max(end - offset, WINDOW.characters) };
    if (place.line - 1 > limits.lines) throw pastLimit(limits.lines, "lines", "remove the blank ones");
    if (rows.length > limits.rows + SPARE_ROWS) throw pastLimit(limits.rows, "rows", "split the file");
    yield;
  }
}

/** The most common number of cells in a row, and the share of rows that have it. */
export function usualWidth(widths: number[]): { width: number; share: number } {
  const counts = new Map<number, number>();
  for (const width of widths) counts.set(width, (counts.get(width) ?? 0) + 1);
  const [width = 0, count = 0] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [];
  return { width, share: count / Math.max(widths.length, 1) };
}

function* findSeparator(text: string, limits: Limits, isHeader?: (row: Row) => boolean): Steps<string> {
  const sample = text.slice(0, SAMPLE.characters);
  let best = { separator: ",", fit: 0 };
  for (const separator of SEPARATORS) {
    const rows: Row[] = [];
    try {
      yield* splitBy(separator, sample, limits, rows, { lastLine: SAMPLE.lines });
    } catch (error) {
      // A sample may end within quotes, and a wrong separator may misplace them.
      if (!(error instanceof CsvError)) throw error;
    }
    if ((yield* findIndex(rows, (row) => row.cells.length > 1 && isHeader?.(row))) >= 0) return separator;
    const widths = rows.map(({ cells }) => cells.length).filter((width) => width > 1);
    const fit = usualWidth(widths).share * widths.length;
    if (fit > best.fit) best = { separator, fit };
  }
  return best.separator;
}

export function* split(
  text: string,
  limits: Limits,
  isHeader?: (row: Row) => boolean,
  firstLine = 1,
): Steps<{ rows: Row[]; separator: string }> {
  // Excel's own way to name the separator.
  const [hint = "", named] = /^"?sep=(.)"?.*/i.exec(text.slice(0, limits.rowCharacters)) ?? [];
  // The lines above the first are not parsed: a title may have a stray quotation mark, or another separator.
  const above = windowEnd(text, 0, { lines: firstLine - 1, characters: text.length });
  const body = text.slice(Math.max(hint.length, above));
  const separator = named ?? (yield* findSeparator(body, limits, isHeader));
  const rows: Row[] = [];
  yield* splitBy(separator, body, limits, rows, { firstLine });
  return { rows, separator };
}
