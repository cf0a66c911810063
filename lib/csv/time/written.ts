// Takes one cell's time apart. What needs the whole column, such as whether the day or the month comes first,
// is left open. Luxon's own parsers each want one exact format, and loggers mix these parts freely.
import { Info } from "luxon";

/** The time as a clock and a calendar showed it. */
export interface Written {
  /** The date's three numbers: year, month and day, or if `isOrderOpen`, as they stand. */
  date: [number, number, number];
  isOrderOpen: boolean;
  /** No number has four digits, so the year could stand at either end. */
  hasShortYear: boolean;
  /** Since midnight, up to and including 24:00. Undefined for a date alone. */
  clockMs?: number;
  zone?: string;
}

const LONGEST_TIME = 100;
const LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "da"];

const HALF_DAY = String.raw`(?:\s*(?<half>[ap])\.?\s?m\b\.?)`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d?)(?::(?<second>\d\d?)(?:[.,](?<fraction>\d+)|:(?<ms>\d{3}))?)?${HALF_DAY}?`;
const OFFSET = String.raw`[-+]\d\d?(?::?\d\d)?(?![-/.\d])`;
const ZONE = String.raw`(?:utc|gmt)?\s?${OFFSET}|[a-z]{3,}(?:/[a-z][-+\w]*)+|(?!o[ck]t|sept|sat)(?:z|utc|[a-z]{2,4}t|msk)\b`;
const CLOCK_AND_ZONE = new RegExp(String.raw`(?<![\d+])${CLOCK}(?:\s*[[(]?(?<zone>${ZONE})[\])]?)?`, "i");
const CLOCK_ALONE = new RegExp(`^${CLOCK}$`, "i");
/** Such as 08.30.00 or 8 PM, at the end of a cell whose date is complete. */
const LOOSE_CLOCK = new RegExp(
  String.raw`^(?<date>\d+[-/. ]+[\p{L}\d]+[-/. ]+\d+)[ T_]+(?<hour>\d\d?)(?!\.\d\b)(?:[-. ](?<minute>\d\d?)(?:[-. ](?<second>\d\d?))?)?(?<rest>${HALF_DAY}?z?)$`,
  "iu",
);
const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T _-]?(\d\d)(?:(\d\d)(\d\d(?:[.,]\d+)?)?)?)?(?![\d:])/;
/** What follows an offset only to name it: +01:00[Europe/Berlin], GMT+0100 (Central European Time), +0100 CET. */
const OFFSET_NAME = /(?<=[-+]\d\d:?\d\d|\dZ)(\s*[[(][^\d]+[\])]|\s[A-Z]{3,5})$/;
const FILLERS = [
  "t",
  "at",
  "of",
  "de",
  "um",
  "uhr",
  "st",
  "nd",
  "rd",
  "th",
  "年",
  "月",
  "日",
  "년",
  "월",
  "일",
];

const asKey = (name: string): string => name.toLowerCase().replaceAll(".", "");

let names: { months: Map<string, number>; ignored: Set<string> } | undefined;

function calendarNames(): NonNullable<typeof names> {
  if (names) return names;
  const inAll = (list: typeof Info.months | typeof Info.weekdays): string[][] =>
    LANGUAGES.flatMap((locale) => [list("long", { locale }), list("short", { locale })]);
  const months = inAll(Info.months).flatMap((year) =>
    year.map((name, index) => [asKey(name), index + 1] as const),
  );
  names = {
    // German Excel writes March as Mrz.
    months: new Map([...months, ["sept", 9], ["mrz", 3]]),
    ignored: new Set([...inAll(Info.weekdays).flat().map(asKey), ...FILLERS]),
  };
  return names;
}

function clockMsOf({
  hour,
  minute,
  second = "0",
  fraction = "0",
  ms,
  half,
}: Record<string, string | undefined>) {
  const [hours, minutes, seconds] = [Number(hour), Number(minute), Number(second)];
  if (minutes > 59 || seconds > 60 || (half && hours > 12)) return undefined;
  const hourOfDay = half ? (hours % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hours;
  const total =
    ((hourOfDay * 60 + minutes) * 60 + seconds) * 1000 + Number(ms ?? fraction.padEnd(3, "0").slice(0, 3));
  return total <= 86_400_000 ? total : undefined;
}

type WrittenDate = Pick<Written, "date" | "isOrderOpen" | "hasShortYear">;

function dateOf(text: string): WrittenDate | undefined {
  if (/[^\p{L}\d\s\-/.,:_']/u.test(text)) return undefined;
  const numbers = text.match(/\d+/g) ?? [];
  const words = (text.toLowerCase().match(/\p{L}+/gu) ?? []).filter((word) => word !== "t");
  // "mar" is both a month and a weekday. The weekday comes first.
  const monthName = words.findLast((word) => calendarNames().months.has(word));
  if (words.some((word) => word !== monthName && !calendarNames().ignored.has(word))) return undefined;
  const month = numbers.length === 2 && monthName ? calendarNames().months.get(monthName) : undefined;
  if (month) numbers.splice(1, 0, String(month));
  else if (monthName && !calendarNames().ignored.has(monthName)) return undefined;

  const shape = numbers.map(({ length }) => length).join("");
  const [first, middle, last] = numbers.map(Number) as Written["date"];
  if (/^4[12][12]$/.test(shape))
    return { date: [first, middle, last], isOrderOpen: false, hasShortYear: false };
  if (!/^[12][12][24]$/.test(shape)) return undefined;
  const hasShortYear = shape.endsWith("2");
  return month
    ? { date: [last, middle, first], isOrderOpen: false, hasShortYear }
    : { date: [first, middle, last], isOrderOpen: true, hasShortYear };
}

/** Rewrites the rarer forms so that the date has separators and the clock has colons. */
function usualForm(cell: string): string {
  return cell
    .replaceAll("−", "-")
    .replace(OFFSET_NAME, "")
    .replace(COMPACT, (_, year, month, day, hour, minute = "00", second = "00") =>
      hour ? `${year}-${month}-${day} ${hour}:${minute}:${second}` : `${year}-${month}-${day}`,
    )
    .replace(
      LOOSE_CLOCK,
      (_, date, hour, minute = "00", second = "00", rest) => `${date} ${hour}:${minute}:${second}${rest}`,
    );
}

export function parseWritten(cell: string): Written | undefined {
  if (cell.length > LONGEST_TIME) return undefined;
  const text = usualForm(cell);
  const clock = CLOCK_AND_ZONE.exec(text);
  const date = dateOf(clock ? text.replace(clock[0], " ") : text);
  if (!date || !clock?.groups) return date;
  const clockMs = clockMsOf(clock.groups);
  return clockMs === undefined ? undefined : { ...date, clockMs, zone: clock.groups.zone };
}

export const isClockAlone = (cell: string): boolean => CLOCK_ALONE.test(cell);

/** How many digits a Unix time has from 1973 on, in seconds, and how many more in finer units. */
const UNIX = /^(\d{9,10})(?:[.,](\d+))?$|^(\d{9,10})(\d{3})(?:\d{3}|\d{6})?(?:[.,]\d+)?$/;

/** Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their length. */
export function parseUnixMs(cell: string): number | undefined {
  const [, seconds, fraction = "", finerSeconds, ms] = UNIX.exec(cell) ?? [];
  if (seconds) return Number(seconds + fraction.padEnd(3, "0").slice(0, 3));
  return finerSeconds ? Number(finerSeconds + ms) : undefined;
}
