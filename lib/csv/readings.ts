// Turns a table of readings into JSON values. Dates stay as they are written.
import { isMissing, looksLikeTime, looksLikeValue } from "./cells.ts";
import { CsvError, quoted } from "./error.ts";
import { type Row, readTable, type Table } from "./table.ts";

type Mark = "point" | "comma";
/** A number in JSON's syntax, with the digits of the file, which a double may not hold. */
interface Digits {
  digits: string;
}
type Value = string | Digits | boolean | null;

export interface ReadingOptions {
  /** The decimal mark, for a file that does not show it. */
  decimal?: Mark;
}

export interface Reading extends Pick<Row, "line" | "text"> {
  /** An object by column name, as JSON text. A missing value is null. */
  json: string;
}

const numberPattern = (point: string, groups: string): RegExp =>
  new RegExp(
    `^[-+−]?(\\d+|[1-9]\\d{0,2}([${groups}'’\\s]\\d{3})+|(?=${point}\\d))(${point}\\d+)?(e[-+]?\\d+)?$`,
    "i",
  );
const NUMBER = { point: numberPattern("\\.", ","), comma: numberPattern(",", ".") };

const isNumber = (cell: string): boolean => NUMBER.point.test(cell) || NUMBER.comma.test(cell);

/** East Asian keyboards type full-width digits. */
const withPlainDigits = (cell: string): string =>
  /^[０-９．，－＋]+$/.test(cell) ? cell.normalize("NFKC") : cell;

/** The cell as a JSON number: without grouping, a plus sign or leading zeros. */
function toDigits(cell: string, mark: Mark): string | undefined {
  if (!NUMBER[mark].test(cell)) return undefined;
  const plain = mark === "point" ? cell.replaceAll(",", "") : cell.replaceAll(".", "").replace(",", ".");
  const sign = /^[-−]/.test(plain) ? "-" : "";
  const digits = plain.replace(/^[-+−]|['’\s]/g, "").replace(/^0+/, "");
  const json = `${sign}${/^\d/.test(digits) ? "" : "0"}${digits}`;
  // Most readers would take a larger one for Infinity, or refuse it.
  return Number.isFinite(Number(json)) ? json : undefined;
}

const toJson = (value: Value): string => (value instanceof Object ? value.digits : JSON.stringify(value));

/** The mark that these cells prove: 21,5 does, and 1,234 does not. */
function provenMark(cells: string[]): Mark | undefined {
  const proves = (mark: Mark, other: Mark): boolean =>
    cells.some((cell) => NUMBER[mark].test(cell) && !NUMBER[other].test(cell));
  const [point, comma] = [proves("point", "comma"), proves("comma", "point")];
  return point === comma ? undefined : point ? "point" : "comma";
}

/** As numbers, these would lose their leading zeros or their last digits. */
const isIdentifier = (cell: string): boolean =>
  /^0\d+$/.test(cell) || (/^-?\d+$/.test(cell) && !Number.isSafeInteger(Number(cell)));

function columnReader(table: Table, index: number, fileMark: Mark | undefined, chosen: Mark | undefined) {
  const cells = table.rows.map((row) => row.cells[index] ?? "");
  const given = cells.filter((cell) => !isMissing(cell));
  const place = (cell: string): string => `${quoted(cell)} under ${quoted(table.columns[index] ?? "")}`;
  const asText = (cell: string): Value => cell || null;
  if (given.length > 0 && given.every((cell) => /^(true|false)$/i.test(cell))) {
    return (cell: string): Value => (isMissing(cell) ? null : cell.toLowerCase() === "true");
  }
  if (given.some(isIdentifier) || 2 * given.filter(isNumber).length < given.length) return asText;

  const odd = table.rows.find(({ cells: { [index]: cell = "" } }) => !isMissing(cell) && !isNumber(cell));
  if (odd)
    table.notes.push(
      `line ${odd.line}: ${place(odd.cells[index] ?? "")} is not a number, so it stays text, as do any others like it`,
    );
  const mark = chosen ?? provenMark(given) ?? fileMark;
  return (cell: string, line: number): Value => {
    if (isMissing(cell)) return null;
    const [point, comma] = [toDigits(cell, "point"), toDigits(cell, "comma")];
    // Such as ERR in place of a reading.
    if (point === undefined && comma === undefined) return cell;
    if (mark) {
      const value = mark === "point" ? point : comma;
      if (value === undefined)
        throw new CsvError(`${place(cell)} is not written with a decimal ${mark}, as the others are`, line);
      return { digits: value };
    }
    // Where commas separate the cells, a point is the decimal mark.
    if (
      point === undefined ||
      comma === undefined ||
      Number(point) === Number(comma) ||
      (table.separator === "," && !cell.includes(","))
    ) {
      return { digits: point ?? (comma as string) };
    }
    throw new CsvError(
      `${place(cell)} may be ${point} or ${comma}; say whether the decimal mark is a point or a comma`,
      line,
    );
  };
}

/** A line of units, a total or a footnote would otherwise go out as a reading. */
function refuseRemarks({ columns, rows }: Table): void {
  const usually = (test: (cell: string) => boolean): number[] =>
    [...columns.keys()].filter(
      (index) => 2 * rows.filter(({ cells }) => test(cells[index] ?? "")).length > rows.length,
    );
  const [times, values] = [usually(looksLikeTime), usually(looksLikeValue)];
  const isWords = (cell = ""): boolean => !isMissing(cell) && !/\d/.test(cell);
  for (const [index, { cells, line, text }] of rows.entries()) {
    const hasNoValue = values.length > 0 && !cells.some(looksLikeValue) && !cells.every(isMissing);
    const isAtEdge = index === 0 || index === rows.length - 1;
    const isTotal = index > 0 && /^((grand|sub) ?)?(totals?|sum|average|mean):?$/i.test(cells[0] ?? "");
    if (isTotal || (hasNoValue && (isAtEdge || times.length > 0)) || (times[0] === 0 && isWords(cells[0]))) {
      throw new CsvError(
        `${quoted(text)} looks like units, a total or a remark, not a reading; remove the line`,
        line,
      );
    }
  }
}

export function readReadings(
  bytes: Uint8Array,
  { decimal }: ReadingOptions = {},
): { readings: Reading[]; notes: string[] } {
  const table = readTable(bytes);
  for (const row of table.rows) row.cells = row.cells.map(withPlainDigits);
  refuseRemarks(table);
  const fileMark = provenMark(table.rows.flatMap(({ cells }) => cells));
  const readers = table.columns.map((name, index) => ({
    key: JSON.stringify(name),
    read: columnReader(table, index, fileMark, decimal),
  }));
  const readings = table.rows.map(({ line, text, cells }) => ({
    line,
    text,
    json: `{${readers.map(({ key, read }, index) => `${key}:${toJson(read(cells[index] ?? "", line))}`).join(",")}}`,
  }));
  return { readings, notes: table.notes };
}
