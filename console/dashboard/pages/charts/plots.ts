// From the rows of a series to what is drawn: which lines share a chart, and what each is called.
import type { Series, SeriesRow } from "../../../api/index.ts";
import { runsOf } from "./gaps.ts";
import type { Span } from "./period.ts";

export const MOST_PLOTS = 12;
export const MOST_LINES = 50;
const COLOURS = 10;

export interface Point extends Pick<SeriesRow, "count" | "min" | "max" | "mean" | "last"> {
  /** Where its step begins. */
  timeMs: number;
  /** Where it is drawn: the middle of the part of its step that is in view. */
  atMs: number;
}

export interface Line {
  topic: string;
  label: string;
  colour: number;
  hidden?: boolean;
  points: Point[];
  runs: Point[][];
}

export interface Plot extends Span {
  key: string;
  title: string;
  stepMs: number;
  lines: Line[];
}

export interface Layout {
  /** The title of the chart that a row belongs on. */
  titleOf(row: SeriesRow): string;
  hidden?: ReadonlySet<string>;
}

const belowSender = (topic: string): string | undefined => /^sensors\/[^/]+\/(.+)/s.exec(topic)?.[1];

/** Devices share a chart for each field. A bare number has no field to say what it measures, but its topic may. */
export const byMeasure = ({ topic, field }: SeriesRow): string =>
  (field === "value" && belowSender(topic)) || field;

/** For one device: a chart for each of its numbers. */
export function byTopicAndField({ topic, field }: SeriesRow): string {
  return (belowSender(topic) ?? topic) + (field === "value" ? "" : ` · ${field}`);
}

/** Leaves out the levels that all the topics begin or end with. */
export function shortLabels(topics: string[]): string[] {
  let levels = topics.map((topic) => topic.split("/"));
  if (levels.length < 2) return topics;
  const isShared = (at: number) =>
    levels.every((each) => each.length > 1 && each.at(at) === levels[0]?.at(at));
  while (isShared(0)) levels = levels.map((each) => each.slice(1));
  while (isShared(-1)) levels = levels.map((each) => each.slice(0, -1));
  return levels.map((each) => each.join("/"));
}

export function spanOf({ since, until }: Series): Span {
  return { sinceMs: Date.parse(since), untilMs: Math.max(Date.parse(until), Date.parse(since) + 1) };
}

/** The rows of each topic and field, which a series holds next to one another. */
function* stretchesOf(rows: SeriesRow[]): Generator<[first: SeriesRow, all: SeriesRow[]]> {
  let start = 0;
  for (const [index, row] of rows.entries()) {
    const next = rows[index + 1];
    if (next?.topic === row.topic && next.field === row.field) continue;
    yield [row, rows.slice(start, index + 1)];
    start = index + 1;
  }
}

/** `undrawn` counts the lines for which there is no room. */
export function plotsOf(series: Series, { titleOf, hidden }: Layout): { plots: Plot[]; undrawn: number } {
  const span = spanOf(series);
  const stepMs = series.everyMs;
  const pointOf = ({ time, count, min, max, mean, last }: SeriesRow): Point => {
    const timeMs = Date.parse(time);
    const atMs = (Math.max(timeMs, span.sinceMs) + Math.min(timeMs + stepMs, span.untilMs)) / 2;
    return { timeMs, atMs, count, min, max, mean, last };
  };
  const plots = new Map<string, Plot>();
  let undrawn = 0;
  for (const [first, rows] of stretchesOf(series.items)) {
    const title = titleOf(first);
    if (!plots.has(title) && plots.size < MOST_PLOTS)
      plots.set(title, { key: title, title, ...span, stepMs, lines: [] });
    const lines = plots.get(title)?.lines;
    if (!lines || lines.length === MOST_LINES) {
      undrawn++;
      continue;
    }
    const { topic } = first;
    const points = rows.map(pointOf);
    const colour = lines.length % COLOURS;
    lines.push({
      topic,
      label: topic,
      colour,
      hidden: hidden?.has(topic),
      points,
      runs: runsOf(points, stepMs),
    });
  }
  for (const { lines } of plots.values()) {
    const labels = shortLabels(lines.map(({ topic }) => topic));
    for (const [index, line] of lines.entries()) line.label = labels[index] || line.topic;
  }
  return { plots: [...plots.values()].sort((a, b) => a.title.localeCompare(b.title)), undrawn };
}

/** The point of a line that is nearest to a time, or none if that time is in a gap. */
export function pointAt({ runs }: Line, timeMs: number, reachMs: number): Point | undefined {
  const distance = ({ atMs }: Point) => Math.abs(atMs - timeMs);
  const near = runs.filter(
    (run) => (run[0]?.atMs ?? 0) - reachMs <= timeMs && timeMs <= (run.at(-1)?.atMs ?? 0) + reachMs,
  );
  let nearest: Point | undefined;
  for (const point of near.flat()) if (!nearest || distance(point) < distance(nearest)) nearest = point;
  return nearest;
}

/** A canvas cannot place what is far larger, and the distance between two such numbers can overflow. */
export const drawable = (value: number): number =>
  Math.min(Math.max(value, -Number.MAX_SAFE_INTEGER), Number.MAX_SAFE_INTEGER);

/** From the lowest minimum to the highest maximum, with a margin. A flat line gets a range too. */
export function valueRange(lines: Line[]): [number, number] {
  let [low, high] = [Infinity, -Infinity];
  for (const { points, hidden } of lines) {
    if (hidden) continue;
    for (const { min, max } of points)
      [low, high] = [Math.min(low, drawable(min)), Math.max(high, drawable(max))];
  }
  if (low > high) return [0, 1];
  const isFlat = high - low <= Math.max(1e-12, Math.abs(high) * 1e-12);
  const margin = isFlat ? Math.max(1, Math.abs(high) * 0.01) : (high - low) * 0.08;
  return [low - margin, high + margin];
}
