import type { Message } from "../../../api/index.ts";

const MOST_READINGS = 12;
const DEEPEST = 3;
const LONGEST_KEY = 100;
/** A longer payload is only shown as text. */
const LONGEST_TEXT = 256 * 1024;
/** A capture time outside this window around the time of receipt comes from a wrong clock. */
const PLAUSIBLE_MS = { before: 30 * 86_400_000, after: 60_000 };

export interface Reading {
  label: string;
  timesMs: number[];
  values: number[];
}

type Found = [path: string[], value: number];

/** Beyond this a double drops digits, and such a number is more likely a serial number than a reading. */
const isPlottable = (value: unknown): boolean =>
  typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER);

function* numbersIn(value: unknown, path: string[]): Generator<Found> {
  const number = typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  if (isPlottable(number)) yield [path, Number(number)];
  else if (value && typeof value === "object" && path.length < DEEPEST) {
    const keys = Object.keys(Array.isArray(value) ? value.slice(0, MOST_READINGS) : value);
    for (const key of keys.slice(0, MOST_READINGS))
      yield* numbersIn((value as Record<string, unknown>)[key], [...path, key.slice(0, LONGEST_KEY)]);
  }
}

function parsed({ text = "" }: Message): unknown {
  try {
    return text.length <= LONGEST_TEXT ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The charts are made anew whenever a message arrives, but each payload is parsed only once. */
const known = new WeakMap<Message, Found[]>();

function numbersOf(message: Message): Found[] {
  const found = known.get(message) ?? [...numbersIn(parsed(message), [])].slice(0, MOST_READINGS);
  known.set(message, found);
  return found;
}

/** A backlog is drawn where it was captured, and not where it arrived. */
function timeOf({ time, receivedAt }: Message): number {
  const [captured, received] = [Date.parse(time), Date.parse(receivedAt)];
  return captured > received - PLAUSIBLE_MS.before && captured < received + PLAUSIBLE_MS.after
    ? captured
    : received;
}

/** One series for each number, by topic and place in the JSON. `messages` are newest first. */
export function readingsOf(messages: Message[]): Reading[] {
  const found = new Map<string, [timeMs: number, value: number][]>();
  for (const message of messages) {
    const topic = message.topic.replace(`sensors/${message.from}/`, "");
    for (const [path, value] of numbersOf(message)) {
      const label = path.length > 0 ? `${topic} · ${path.join(".")}` : topic;
      if (!found.has(label) && found.size < MOST_READINGS) found.set(label, []);
      found.get(label)?.push([timeOf(message), value]);
    }
  }
  const readings = [...found].map(([label, points]) => {
    points.reverse().sort(([a], [b]) => a - b);
    return { label, timesMs: points.map(([timeMs]) => timeMs), values: points.map(([, value]) => value) };
  });
  return readings.sort((a, b) => a.label.localeCompare(b.label));
}
