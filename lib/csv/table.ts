// Reads a file as a table: a header, and rows that are held to it.
import { looksLikeTime } from "./cells.ts";
import { decode } from "./decode.ts";
import { CsvError, quoted } from "./error.ts";
import { findHeader } from "./header.ts";
import { type Limits, pastLimit, USUAL_LIMITS } from "./limits.ts";
import type { LayoutOptions, Note } from "./options.ts";
import { extent, filled, type Row, split, usualWidth } from "./split.ts";
import { every, filter, findIndex, map, runAtOnce, runWithPauses, type Steps } from "./steps.ts";

export type { Row };

export interface TableOptions extends LayoutOptions {
  /**
   * For a list of things: the column that it must have, in lower case. All column names are then given in
   * lower case, and a row may leave out its last cells.
   */
  key?: string;
  limits?: Limits;
}

export interface Table {
  columns: string[];
  /** Each has one cell for each column. */
  rows: Row[];
  separator: string;
  /** The positions of the columns that the file marks as text. */
  textColumns: Set<number>;
  notes: Note[];
}

const ROW_NUMBER = "row";
/** Exports write ="007" so that a spreadsheet keeps the cell as text. */
const TEXT_FORMULA = /^="(.*)"$/s;

const unwrapped = (cell: string): string => TEXT_FORMULA.exec(cell)?.[1]?.replaceAll('""', '"') ?? cell;
const sameName = (a: string, b: string | undefined): boolean => a.toLowerCase() === b?.toLowerCase();

const noHeaderOn = (line: number): CsvError =>
  new CsvError(`there is nothing on line ${line}; give the header's line`, undefined, "headerLine");

/** R writes each row's number first, and no name for that column. Anything less than proof is refused. */
function* hasRowNumbers({ cells: names }: Row, rows: Row[]): Steps<boolean> {
  const numbered = yield* every(
    rows,
    ({ cells, cells: [first = ""] }, index) =>
      cells.length > names.length &&
      /^\d+$/.test(first) &&
      Number(first) > Number(rows[index - 1]?.cells[0] ?? -1),
  );
  const [sample] = rows;
  if (!numbered || !sample) return false;
  const betweenQuotes = new Set(sample.text.split('"').slice(1, -1));
  const quotesOnlyText =
    (yield* findIndex(rows, (row) => extent(row) > names.length)) >= 0 &&
    sample.text.startsWith('"') &&
    sample.cells.some((cell) => !betweenQuotes.has(cell));
  const timeFitsOnlyShifted = names.some(
    (name, index) =>
      /date|time/i.test(name) &&
      !looksLikeTime(sample.cells[index] ?? "") &&
      looksLikeTime(sample.cells[index + 1] ?? ""),
  );
  return quotesOnlyText || timeFitsOnlyShifted;
}

function checkWidth(
  row: Row,
  columns: number,
  against: string,
  separator: string,
  mayBeShort: boolean,
): void {
  if (extent(row) > columns) {
    const remedy =
      separator === ","
        ? "put quotes around values that hold a comma, such as 21,5"
        : "remove the extra cells";
    throw new CsvError(`there are ${extent(row)} cells${against}; name every column, or ${remedy}`, row.line);
  }
  if (row.cells.length < columns && !mayBeShort) {
    throw new CsvError(
      `${quoted(row.text)} has ${row.cells.length} of the cells${against}; complete the line or remove it`,
      row.line,
    );
  }
}

/** The positions of the columns to keep: those with a name. The others must be empty. */
function* namedColumns(names: string[], rows: Row[], line?: number): Steps<number[]> {
  const used = new Set<number>();
  for (const { cells } of names.includes("") ? rows : []) {
    for (const [index, cell] of cells.entries()) if (cell) used.add(index);
    yield;
  }
  const seen = new Set<string>();
  return names.flatMap((name, index) => {
    if (name === "" && !used.has(index)) return [];
    if (name === "") throw new CsvError(`column ${index + 1} has values but no name; name it`, line);
    if (seen.has(name)) throw new CsvError(`two columns are called ${quoted(name)}; rename one`, line);
    seen.add(name);
    return [index];
  });
}

function* headerOf(
  rows: Row[],
  { key, headerLine, columns }: TableOptions,
  hasKey: ((row: Row) => boolean) | undefined,
  notes: Note[],
): Steps<{ header: Row; below: Row[] }> {
  const first = rows[0] as Row;
  if (headerLine !== undefined) {
    if (first.line !== headerLine) throw noHeaderOn(headerLine);
    // Some loggers write their header as a comment.
    const cells = first.cells.map((cell, index) => (index === 0 ? cell.replace(/^#\s+/, "") : cell));
    return { header: { ...first, cells }, below: rows.slice(1) };
  }
  if (columns) return { header: { line: first.line, cells: columns, text: "" }, below: rows };
  const at = hasKey ? yield* findIndex(rows, hasKey) : findHeader(rows);
  const header = rows[at];
  if (!header) throw new CsvError(`no column is called "${key}"; add a header that has one`, first.line);
  if (at > 0)
    notes.push({
      text: `line ${header.line} was taken for the header, and what stands above it for a title`,
    });
  return { header, below: rows.slice(at + 1) };
}

function* tableOf(bytes: Uint8Array, options: TableOptions): Steps<Table> {
  const { key, limits = USUAL_LIMITS, encoding, headerLine } = options;
  if (headerLine !== undefined && !(Number.isInteger(headerLine) && headerLine > 0))
    throw new CsvError(
      "lines count from 1; give the header's line as a whole number",
      undefined,
      "headerLine",
    );
  const notes: Note[] = [];
  const hasKey = key === undefined ? undefined : (row: Row) => row.cells.some((cell) => sameName(key, cell));
  const text = yield* decode(bytes, encoding, notes);
  const { rows: everything, separator } = yield* split(text, limits, hasKey, headerLine);
  const { width } = usualWidth(everything.map(({ cells }) => cells.length));
  // A value may begin with #, as in a list of colours or of numbered things.
  const isComment = (row: Row): boolean =>
    row.text.startsWith("#") &&
    row.line !== headerLine &&
    (row.cells.length !== width || (/^#(\s|#|$)/.test(row.cells[0] ?? "") && filled(row) === 1));
  const all = yield* filter(everything, (row) => !isComment(row) && !/^```\w*$/.test(row.text));
  if (all.length === 0) throw headerLine ? noHeaderOn(headerLine) : new CsvError("the file is empty");

  const { header, below } = yield* headerOf(all, options, hasKey, notes);
  if (extent(header) > limits.columns) throw pastLimit(limits.columns, "columns", "remove some", header.line);
  const written = header.cells.slice(0, extent(header)).map(unwrapped);
  const names = (options.columns ?? written).map((name) =>
    (key ? name.toLowerCase() : name).replace(/\s+/g, " "),
  );
  // Joined files repeat their header.
  const rows = yield* filter(
    below,
    (row) => !header.cells.every((name, index) => sameName(name, row.cells[index])),
  );
  if (rows.length === 0) throw new CsvError("there are no rows below the header", header.line);
  if (rows.length > limits.rows) throw pastLimit(limits.rows, "rows", "split the file");

  if (!options.columns && (yield* hasRowNumbers(header, rows))) names.unshift("");
  if (names[0] === "" && (yield* every(rows, ({ cells }) => /^\d+$/.test(cells[0] ?? "")))) {
    names[0] = ROW_NUMBER;
    notes.push({
      text: `the first column holds row numbers and has no name, so it is called "${ROW_NUMBER}"`,
    });
  }
  const against = `, but ${options.columns ? "the list of columns" : `the header on line ${header.line}`} names ${names.length}`;
  for (const row of rows) {
    checkWidth(row, names.length, against, separator, key !== undefined);
    yield;
  }
  const kept = yield* namedColumns(names, rows, options.columns ? undefined : header.line);
  const textColumns = new Set<number>();
  const pick = (cells: string[]): string[] =>
    kept.map((index, position) => {
      const cell = cells[index] ?? "";
      if (!TEXT_FORMULA.test(cell)) return cell;
      textColumns.add(position);
      return unwrapped(cell);
    });
  return {
    columns: kept.map((index) => names[index] as string),
    rows: yield* map(rows, (row) => ({ ...row, cells: pick(row.cells) })),
    separator,
    textColumns,
    notes,
  };
}

/** Throws a CsvError, with the line and the cause, rather than guess. */
export function readTable(bytes: Uint8Array, options: TableOptions = {}): Table {
  return runAtOnce(tableOf(bytes, options));
}

/** As `readTable`, for a server: it calls `pause` every few milliseconds, and waits if that gives a promise. */
export function readListWithPauses(
  bytes: Uint8Array,
  options: TableOptions & { key: string; limits: Limits },
  pause: () => Promise<void> | undefined,
): Promise<Table> {
  return runWithPauses(tableOf(bytes, options), pause);
}
