// Turns a column's cells into JSON values. Dates stay as they are written.
import { isMissing, isState } from "./cells.ts";
import { CsvError, quoted } from "./error.ts";
import type { DecimalMark as Mark } from "./options.ts";
import type { Table } from "./table.ts";

/** A number in JSON's syntax, with the digits of the file, which a double may not hold. */
interface Digits {
  digits: string;
}
type Value = string | Digits | boolean | null;

const numberPattern = (point: string, groups: string): RegExp =>
  new RegExp(
    `^[-+−]?(\\d+|[1-9]\\d{0,2}([${groups}'’\\s]\\d{3})+|(?=${point}\\d))(${point}\\d+)?(e[-+]?\\d+)?$`,
    "i",
  );
const NUMBER = { point: numberPattern("\\.", ","), comma: numberPattern(",", ".") };

const isNumber = (cell: string): boolean => NUMBER.point.test(cell) || NUMBER.comma.test(cell);

/** East Asian keyboards type full-width digits. */
export const withPlainDigits = (cell: string): string =>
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

export const toJson = (value: Value): string =>
  value instanceof Object ? value.digits : JSON.stringify(value);

/** The mark that these cells prove: 21,5 does, and 1,234 does not. */
export function provenMark(cells: string[]): Mark | undefined {
  const proves = (mark: Mark, other: Mark): boolean =>
    cells.some((cell) => NUMBER[mark].test(cell) && !NUMBER[other].test(cell));
  const [point, comma] = [proves("point", "comma"), proves("comma", "point")];
  return point === comma ? undefined : point ? "point" : "comma";
}

/** As numbers, these would lose their leading zeros or their last digits. */
const isIdentifier = (cell: string): boolean =>
  /^0\d+$/.test(cell) || (/^-?\d+$/.test(cell) && !Number.isSafeInteger(Number(cell)));

/** Where each row is one reading of some sensor, a column with such a name holds numbers and words alike. */
const VALUE_COLUMN = /^_?(state|value|reading|payload)$/i;

export function columnReader(
  table: Table,
  index: number,
  fileMark: Mark | undefined,
  chosen: Mark | undefined,
) {
  const cells = table.rows.map((row) => row.cells[index] ?? "");
  const given = cells.filter((cell) => !isMissing(cell));
  const place = (cell: string): string => `${quoted(cell)} under ${quoted(table.columns[index] ?? "")}`;
  const asText = (cell: string): Value => cell || null;
  if (table.textColumns.has(index)) return asText;
  if (given.length > 0 && given.every((cell) => /^(true|false)$/i.test(cell))) {
    return (cell: string): Value => (isMissing(cell) ? null : cell.toLowerCase() === "true");
  }
  const words = given.filter((cell) => !isNumber(cell));
  const isMostlyWords = 2 * words.length > given.length;
  // Among other words, a number is a name: room 101.
  const isMixed =
    words.length < given.length && (VALUE_COLUMN.test(table.columns[index] ?? "") || words.every(isState));
  if (given.some(isIdentifier) || (isMostlyWords && !isMixed)) return asText;

  const odd = table.rows.find(({ cells: { [index]: cell = "" } }) => !isMissing(cell) && !isNumber(cell));
  if (odd)
    table.notes.push({
      text: `line ${odd.line}: ${place(odd.cells[index] ?? "")} is not a number, so it stays text, as do any others like it`,
    });
  const mark = chosen ?? provenMark(given) ?? fileMark;
  return (cell: string, line: number): Value => {
    if (isMissing(cell)) return null;
    const [point, comma] = [toDigits(cell, "point"), toDigits(cell, "comma")];
    // Such as ERR in place of a reading.
    if (point === undefined && comma === undefined) return cell;
    if (mark) {
      const value = mark === "point" ? point : comma;
      if (value === undefined && isMostlyWords) return cell;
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
      "decimal",
    );
  };
}
