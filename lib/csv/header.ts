// Finds the header among the rows of a file of readings.
import { isMissing, looksLikeTime, looksLikeValue } from "./cells.ts";
import { CsvError } from "./error.ts";
import { extent, filled, type Row, usualWidth } from "./split.ts";

/** Meters' exports have a column for each time of day or each date. Those times stand above numbers. */
function namesByTime({ cells }: Row, below: Row[]): boolean {
  if (!cells.filter(looksLikeValue).every(looksLikeTime)) return false;
  const under = below.flatMap((row) => row.cells.filter((_, index) => looksLikeTime(cells[index] ?? "")));
  const given = under.filter((cell) => !isMissing(cell));
  return given.length > 1 && given.every((cell) => looksLikeValue(cell) && !looksLikeTime(cell));
}

/** The first row of names that spans the table. What stands above it is a title. */
export function findHeader(rows: Row[]): number {
  // Campbell Scientific's loggers describe themselves in a first line that can pass for a header.
  if (rows[0]?.cells[0] === "TOA5" && rows.length > 1) return 1;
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
  if (at >= 0 && early.length === 0) return at;
  const first = rows.findIndex((row) => extent(row) >= width);
  const [row, below] = [rows[first] as Row, rows.slice(first + 1, first + 10)];
  if (namesByTime(row, below)) return first;
  const { line } = early[0] ?? row;
  // Such as Site,2024,2025. It could as well be a reading.
  if (!looksLikeValue(row.cells[0] ?? "") && row.line === line)
    throw new CsvError(
      "there is no header, or it has numbers for names; add one, or give its line",
      line,
      "headerLine",
    );
  throw new CsvError("there is no header above the values; name the columns", line, "columns");
}
