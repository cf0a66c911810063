// Finds the column, or the columns, that hold a row's time.
import { CsvError, quoted } from "../error.ts";
import type { Table } from "../table.ts";
import { isClockAlone, parseWritten } from "./written.ts";

const COLUMNS_SHOWN = 12;
/** Another column of clock times may be a duration or the sunrise. */
const CLOCK_HEADING = /^(local |utc )?(time|hour|(uhr)?zeit|heure|h?ora|tijd|tid)(?![a-z])|^時[刻間]|^时间/i;

const asKey = (name: string): string => name.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();

function named({ columns }: Table, wanted: string): number[] {
  const find = (name: string): number =>
    columns.includes(name)
      ? columns.indexOf(name)
      : columns.findIndex((column) => asKey(column) === asKey(name));
  const names = find(wanted) >= 0 ? [wanted] : wanted.split(",");
  const unknown = names.find((name) => find(name) < 0);
  if (unknown === undefined) return names.map(find);
  const shown =
    columns.slice(0, COLUMNS_SHOWN).map(quoted).join(", ") + (columns.length > COLUMNS_SHOWN ? ", …" : "");
  throw new CsvError(
    `no column is called ${quoted(unknown)}; choose among ${shown}`,
    undefined,
    "timeColumn",
  );
}

/** Their positions. A column of dates and one of clock times go together, whichever of them was named. */
export function timeColumns(table: Table, wanted: string): number[] {
  const chosen = named(table, wanted);
  const [index = 0] = chosen;
  if (chosen.length > 1) return chosen;
  const { columns, rows } = table;
  const isDateAlone = (cell: string): boolean => {
    const written = parseWritten(cell);
    return written !== undefined && written.clockMs === undefined;
  };
  // The first row is enough for the partner: a fault further down is then refused, where it would be hidden.
  const begins = (column: number, test: (cell: string) => boolean): boolean =>
    test(rows[0]?.cells[column] ?? "");
  const partners = begins(index, isClockAlone)
    ? [...columns.keys()].filter((other) => begins(other, isDateAlone))
    : [...columns.keys()].filter(
        (other) => CLOCK_HEADING.test(columns[other] ?? "") && begins(other, isClockAlone),
      );
  const [partner] = partners;
  if (partner === undefined || partners.length > 1) return chosen;
  if (!begins(index, isClockAlone) && !rows.every(({ cells }) => isDateAlone(cells[index] ?? "")))
    return chosen;
  const both = begins(index, isClockAlone) ? [partner, index] : [index, partner];
  const [date, clock] = both.map((column) => quoted(columns[column] ?? ""));
  table.notes.push({ text: `the date was taken from ${date}, and the time of day from ${clock}` });
  return both;
}
