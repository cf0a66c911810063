import constants from "../../../../proto/constants.json" with { type: "json" };
import type { Message } from "../../../api/index.ts";
import { runsOf } from "../charts/gaps.ts";
import type { Plot, Point } from "../charts/plots.ts";

const MOST_READINGS = 12;
const DEEPEST = 3;
const LONGEST_KEY = 100;
/** A longer payload is only shown as text. */
const LONGEST_TEXT = 256 * 1024;
/** The live charts have no steps, but a silence shorter than this part of their width is not a gap. */
const GAP_FLOOR = 1 / 200;
const SHORTEST_SPAN_MS = 30_000;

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

/** As the archive judges it. */
export function hasWrongClock({ time, receivedAt }: Message): boolean {
  const capturedMs = Date.parse(time);
  return (
    capturedMs < constants.earliestCaptureMs || capturedMs > Date.parse(receivedAt) + constants.captureAheadMs
  );
}

/** A backlog is drawn where it was captured, and not where it arrived. */
const timeOf = (message: Message): number =>
  Date.parse(hasWrongClock(message) ? message.receivedAt : message.time);

function plotOf(title: string, points: Point[]): Plot {
  const untilMs = points.at(-1)?.timeMs ?? 0;
  const sinceMs = Math.min(points[0]?.timeMs ?? 0, untilMs - SHORTEST_SPAN_MS);
  const stepMs = Math.max(1000, (untilMs - sinceMs) * GAP_FLOOR);
  const line = { topic: title, label: "", colour: 0, points, runs: runsOf(points, stepMs) };
  return { key: title, title, sinceMs, untilMs, stepMs, lines: [line] };
}

/** One plot for each number, by topic and place in the JSON. `messages` are newest first. */
export function readingsOf(messages: Message[]): Plot[] {
  const found = new Map<string, Point[]>();
  for (const message of messages) {
    const topic = message.topic.replace(`sensors/${message.from}/`, "");
    const timeMs = timeOf(message);
    for (const [path, value] of numbersOf(message)) {
      const label = path.length > 0 ? `${topic} · ${path.join(".")}` : topic;
      if (!found.has(label) && found.size < MOST_READINGS) found.set(label, []);
      found
        .get(label)
        ?.push({ timeMs, atMs: timeMs, count: 1, min: value, max: value, mean: value, last: value });
    }
  }
  return [...found]
    .map(([label, points]) =>
      plotOf(
        label,
        points.reverse().sort((a, b) => a.timeMs - b.timeMs),
      ),
    )
    .sort((a, b) => a.title.localeCompare(b.title));
}
