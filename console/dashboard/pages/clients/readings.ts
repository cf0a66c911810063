import type { Message } from "../../../api/index.ts";

const MOST_READINGS = 12;
const DEEPEST = 3;
/** A capture time outside this window around the time of receipt comes from a wrong clock. */
const PLAUSIBLE_MS = { before: 30 * 86_400_000, after: 60_000 };

export interface Reading {
  label: string;
  timesMs: number[];
  values: number[];
}

function* numbersIn(value: unknown, path: string[]): Generator<[path: string[], value: number]> {
  const number = typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  if (typeof number === "boolean" || Number.isFinite(number)) yield [path, Number(number)];
  else if (value && typeof value === "object" && path.length < DEEPEST) {
    for (const [key, inner] of Object.entries(value).slice(0, MOST_READINGS))
      yield* numbersIn(inner, [...path, key]);
  }
}

function parsed({ text }: Message): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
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
    for (const [path, value] of numbersIn(parsed(message), [])) {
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
