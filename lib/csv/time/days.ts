// Settles whether a column's dates have the day or the month first, and gives each date's midnight.
import { DateTime } from "luxon";
import { CsvError, quoted } from "../error.ts";
import type { DateOrder } from "../options.ts";
import type { Written } from "./written.ts";

export interface Dated {
  line: number;
  cell: string;
  written: Written;
}

const FIRST = { dmy: "the day first", mdy: "the month first", ymd: "the year first" };

/** As POSIX reads two-digit years. */
const fullYear = (year: number): number => year + (year >= 69 ? 1900 : 2000);

/** The date's midnight as if in UTC, or NaN if the calendar has no such day. */
export function midnightMs(
  { date: [a, b, c], isOrderOpen, hasShortYear }: Written,
  order: DateOrder,
): number {
  const [year, month, day] =
    !isOrderOpen || order === "ymd" ? [a, b, c] : order === "dmy" ? [c, b, a] : [c, a, b];
  return DateTime.utc(hasShortYear ? fullYear(year) : year, month, day).toMillis();
}

const dayName = (ms: number): string =>
  DateTime.fromMillis(ms, { zone: "utc", locale: "en" }).toFormat("d MMMM yyyy");

function spanMs(dates: Dated[], order: DateOrder): number {
  const days = dates.map(({ written }) => midnightMs(written, order));
  return days.reduce((a, b) => Math.max(a, b)) - days.reduce((a, b) => Math.min(a, b));
}

function ambiguous({ cell, line, written }: Dated, orders: DateOrder[]): CsvError {
  const meanings = orders.map((order) => `${dayName(midnightMs(written, order))} (${order})`).join(" or ");
  return new CsvError(`${quoted(cell)} may be ${meanings}; give the order of the date`, line, "dateOrder");
}

/** The one order that fits every date of the column. Throws if none does, or more than one. */
export function settleOrder(all: Dated[], chosen: DateOrder | undefined): DateOrder {
  const distinct = new Map<string, Dated>();
  for (const dated of all) {
    const key = dated.written.isOrderOpen && dated.written.date.join();
    if (key && !distinct.has(key)) distinct.set(key, dated);
  }
  const dates = [...distinct.values()];
  const fits = ({ written }: Dated, order: DateOrder): boolean => !Number.isNaN(midnightMs(written, order));
  const misfit = (order: DateOrder): Dated | undefined => dates.find((dated) => !fits(dated, order));
  if (chosen) {
    const wrong = misfit(chosen);
    if (!wrong) return chosen;
    throw new CsvError(
      `${quoted(wrong.cell)} is not a date with ${FIRST[chosen]}; mend it, or give another order`,
      wrong.line,
      "dateOrder",
    );
  }
  const [first] = dates;
  if (!first) return "ymd";

  const [notDayFirst, notMonthFirst] = [misfit("dmy"), misfit("mdy")];
  const orders = (["dmy", "mdy"] as const).filter(
    (order) => !(order === "dmy" ? notDayFirst : notMonthFirst),
  );
  const mayBeYearFirst = dates.every(({ written }) => written.hasShortYear) && !misfit("ymd");
  if (notDayFirst && notMonthFirst) {
    if (mayBeYearFirst) return "ymd";
    const impossible = dates.find((dated) => !fits(dated, "dmy") && !fits(dated, "mdy"));
    if (impossible) throw noSuchDay(impossible);
    throw new CsvError(
      `${quoted(notDayFirst.cell)} has the month first, but ${quoted(notMonthFirst.cell)} on line ${notMonthFirst.line} has the day first; write them alike`,
      notDayFirst.line,
    );
  }
  // 25/01/13, 25/01/14 are more likely two days in a row than the same day of two years.
  const isYearFirstCloser =
    mayBeYearFirst && orders.every((order) => spanMs(dates, "ymd") < spanMs(dates, order));
  const candidates: DateOrder[] = isYearFirstCloser ? [...orders, "ymd"] : orders;
  const unclear = dates.find(
    ({ written }) => new Set(candidates.map((order) => midnightMs(written, order))).size > 1,
  );
  if (unclear) throw ambiguous(unclear, candidates);
  return candidates[0] as DateOrder;
}

export const noSuchDay = ({ cell, line }: Dated): CsvError =>
  new CsvError(`${quoted(cell)} is not a day of the calendar; mend the line or remove it`, line);
