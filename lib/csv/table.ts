// Finds the header among a file's rows, and holds the rest to it.
import { looksLikeTime, looksLikeValue } from "./cells.ts";
import { decode } from "./decode.ts";
import { CsvError, quoted } from "./error.ts";
import { type Limits, pastLimit, USUAL_LIMITS } from "./limits.ts";
import { type Row, split, usualWidth } from "./split.ts";
import { every, filter, findIndex, map, runAtOnce, runWithPauses, type Steps } from "./steps.ts";

export type { Row };

export interface TableOptions {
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
  /** What was assumed or left out, to be shown to the user. */
  notes: string[];
}

const ROW_NUMBER = "row";

const filled = (row: Row): number => row.cells.filter(Boolean).length;
const extent = (row: Row): number => row.cells.findLastIndex(Boolean) + 1;
const sameName = (a: string, b: string | undefined): boolean => a.toLowerCase() === b?.toLowerCase();

/** The first row of names that spans the table. What stands above it is a title. */
function findHeader(rows: Row[]): number {
  const { width } = usualWidth(rows.slice(0, 1000).map(extent));
  const isNames = (row: Row | undefined): row is Row => row !== undefined && !row.cells.some(looksLikeValue);
  const isData = (row: Row | undefined): boolean =>
    row !== undefined && !isNames(row) && extent(row) >= width;
  let at = rows.findIndex((row) => isNames(row) && filled(row) >= width - 1);
  // A title can pass for a header, but then a fuller row of names follows, or one after a blank line.
  for (
    let [row, next] = [rows[at], rows[at + 1]];
    row && isNames(next);
    [row, next] = [rows[at], rows[at + 1]]
  ) {
    if (filled(next) <= filled(row) && !(next.line > row.line + 1 && isData(rows[at + 2]))) break;
    if (filled(row) >= width && !isData(rows[at + 2])) break;
    at++;
  }
  const early = rows
    .slice(0, at < 0 ? undefined : at)
    .filter((row) => isData(row) && row.cells.filter(Boolean).every(looksLikeValue));
  if (at < 0 || early.length > 0) {
    throw new CsvError(
      "there is no header above the values; add a line that names every column, with no name a number",
      (early[0] ?? rows[0])?.line,
    );
  }
  return at;
}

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

function checkWidth(row: Row, columns: number, header: Row, separator: string, mayBeShort: boolean): void {
  const against = `, but the header on line ${header.line} names ${columns}`;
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
function* namedColumns(names: string[], rows: Row[], header: Row): Steps<number[]> {
  const used = new Set<number>();
  for (const { cells } of names.includes("") ? rows : []) {
    for (const [index, cell] of cells.entries()) if (cell) used.add(index);
    yield;
  }
  const seen = new Set<string>();
  return names.flatMap((name, index) => {
    if (name === "" && !used.has(index)) return [];
    if (name === "") throw new CsvError(`column ${index + 1} has values but no name; name it`, header.line);
    if (seen.has(name)) throw new CsvError(`two columns are called ${quoted(name)}; rename one`, header.line);
    seen.add(name);
    return [index];
  });
}

function* tableOf(bytes: Uint8Array, { key, limits = USUAL_LIMITS }: TableOptions): Steps<Table> {
  const notes: string[] = [];
  const hasKey = key === undefined ? undefined : (row: Row) => row.cells.some((cell) => sameName(key, cell));
  const { rows: everything, separator } = yield* split(yield* decode(bytes, notes), limits, hasKey);
  const { width } = usualWidth(everything.map(({ cells }) => cells.length));
  // A value may begin with #, as in a list of colours or of numbered things.
  const isComment = (row: Row): boolean =>
    row.text.startsWith("#") &&
    (row.cells.length !== width || (/^#(\s|#|$)/.test(row.cells[0] ?? "") && filled(row) === 1));
  const all = yield* filter(everything, (row) => !isComment(row) && !/^```\w*$/.test(row.text));
  if (all.length === 0) throw new CsvError("the file is empty");

  const at = hasKey ? yield* findIndex(all, hasKey) : findHeader(all);
  const header = all[at];
  if (!header) throw new CsvError(`no column is called "${key}"; add a header that has one`, all[0]?.line);
  if (extent(header) > limits.columns) throw pastLimit(limits.columns, "columns", "remove some", header.line);
  if (at > 0)
    notes.push(`line ${header.line} was taken for the header, and what stands above it for a title`);
  const names = header.cells
    .slice(0, extent(header))
    .map((name) => (key ? name.toLowerCase() : name).replace(/\s+/g, " "));
  // Joined files repeat their header.
  const rows = yield* filter(
    all.slice(at + 1),
    (row) => !header.cells.every((name, index) => sameName(name, row.cells[index])),
  );
  if (rows.length === 0) throw new CsvError("there are no rows below the header", header.line);
  if (rows.length > limits.rows) throw pastLimit(limits.rows, "rows", "split the file");

  if (yield* hasRowNumbers(header, rows)) names.unshift("");
  if (names[0] === "" && (yield* every(rows, ({ cells }) => /^\d+$/.test(cells[0] ?? "")))) {
    names[0] = ROW_NUMBER;
    notes.push(`the first column holds row numbers and has no name, so it is called "${ROW_NUMBER}"`);
  }
  for (const row of rows) {
    checkWidth(row, names.length, header, separator, key !== undefined);
    yield;
  }
  const kept = yield* namedColumns(names, rows, header);
  const pick = (cells: string[]): string[] => kept.map((index) => cells[index] ?? "");
  return {
    columns: pick(names),
    rows: yield* map(rows, (row) => ({ ...row, cells: pick(row.cells) })),
    separator,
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
  options: Required<TableOptions>,
  pause: () => Promise<void> | undefined,
): Promise<Table> {
  return runWithPauses(tableOf(bytes, options), pause);
}
