// uPlot gives the axes, the cursor and the drag. The lines are drawn here, since each has its own times and gaps.
import type uPlot from "uplot";
import { DAY_MS } from "../../../../lib/service/duration.ts";
import { compact, reading } from "../../format.ts";
import { colourOf, FONT, valueTicks } from "../../ui/chart.tsx";
import type { Span } from "./period.ts";
import { drawable, type Line, type Plot, type Point, valueRange } from "./plots.ts";

/** A shorter drag is a click. */
const SHORTEST_DRAG_PX = 6;
const CHARACTER_PX = 6.6;

export interface Scene {
  plot: Plot;
  /** The topic whose line stands out. */
  focus?: string;
  onPoint(timeMs: number | undefined): void;
  onZoom(span: Span): void;
}

/** Each tick has a second line, the day or the year, where that differs from the tick before. */
function timeLabels(_chart: uPlot, ticks: number[], _axis: number, _space: number, stepMs: number): string[] {
  const day = { weekday: "short", month: "short", day: "numeric" } as const;
  const second = stepMs < 60_000 ? "2-digit" : undefined;
  const [upper, lower]: Intl.DateTimeFormatOptions[] =
    stepMs < DAY_MS
      ? [{ hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" }, day]
      : [stepMs < 28 * DAY_MS ? day : { month: "short" }, { year: "numeric" }];
  const text = (ms: number, style?: Intl.DateTimeFormatOptions) =>
    new Date(ms).toLocaleString(undefined, style);
  const lowers = ticks.map((tick) => text(tick, lower));
  return ticks.map(
    (tick, index) => text(tick, upper) + (lowers[index] === lowers[index - 1] ? "" : `\n${lowers[index]}`),
  );
}

function valueLabels(_chart: uPlot, ticks: number[]): string[] {
  const short = ticks.map((tick) => (Math.abs(tick) < 1e6 ? reading(tick + 0) : compact(tick)));
  return new Set(short).size === short.length
    ? short
    : ticks.map((tick) => String(Number(tick.toPrecision(15))));
}

/** The mean is a line, and a band runs from the minimum to the maximum, so that a spike stays in sight. */
function drawLine(chart: uPlot, { runs }: Line, colour: string, strength: number, bandAlpha: number): void {
  const { ctx } = chart;
  const x = ({ atMs }: Point) => chart.valToPos(atMs, "x", true);
  const y = (value: number) => chart.valToPos(drawable(value), "y", true);
  const [band, mean, dots] = [new Path2D(), new Path2D(), new Path2D()];
  const radius = 2.5 * devicePixelRatio;
  for (const run of runs) {
    const [first, last] = [run[0], run.at(-1)] as [Point, Point];
    band.moveTo(x(first), y(first.max));
    for (const point of run) band.lineTo(x(point), y(point.max));
    for (const point of [...run].reverse()) band.lineTo(x(point), y(point.min));
    band.closePath();
    mean.moveTo(x(first), y(first.mean));
    for (const point of run) mean.lineTo(x(point), y(point.mean));
    // A run of one point, or one too short for its line to be seen, gets a dot.
    if (x(last) - x(first) > 2 * radius && runs.length + run.length > 12) continue;
    for (const point of run.length > 12 ? [first] : run) {
      dots.moveTo(x(point) + radius, y(point.mean));
      dots.arc(x(point), y(point.mean), radius, 0, 2 * Math.PI);
    }
  }
  Object.assign(ctx, {
    fillStyle: colour,
    strokeStyle: colour,
    lineJoin: "round",
    lineWidth: devicePixelRatio,
  });
  ctx.globalAlpha = strength * bandAlpha;
  ctx.fill(band);
  // The outline keeps a spike of one step visible where a step is narrower than a pixel.
  ctx.globalAlpha = strength * 0.4;
  ctx.stroke(band);
  ctx.globalAlpha = strength;
  ctx.lineWidth = 1.5 * devicePixelRatio;
  ctx.stroke(mean);
  ctx.fill(dots);
}

function drawLines(chart: uPlot, element: HTMLElement, { plot, focus }: Scene): void {
  const lines = plot.lines.filter(({ hidden }) => !hidden);
  const hasFocus = lines.some(({ topic }) => topic === focus);
  chart.ctx.save();
  for (const line of lines) {
    const strength = hasFocus && line.topic !== focus ? 0.12 : 1;
    drawLine(
      chart,
      line,
      colourOf(element, `--series-${line.colour + 1}`),
      strength,
      lines.length > 3 ? 0.1 : 0.18,
    );
  }
  chart.ctx.restore();
}

export function optionsFor(element: HTMLElement, scene: () => Scene): uPlot.Options {
  const colour = (variable: string) => () => colourOf(element, variable);
  const axis = { stroke: colour("--muted"), font: FONT, ticks: { show: false } };
  const zoom = (chart: uPlot) => {
    const { left, width } = chart.select;
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width >= SHORTEST_DRAG_PX)
      scene().onZoom({ sinceMs: chart.posToVal(left, "x"), untilMs: chart.posToVal(left + width, "x") });
  };
  const point = (chart: uPlot) => {
    const { left = -1 } = chart.cursor;
    scene().onPoint(left < 0 ? undefined : chart.posToVal(left, "x"));
  };
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    ms: 1,
    padding: [8, 32, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false } },
    scales: {
      x: { range: () => [scene().plot.sinceMs, scene().plot.untilMs] },
      y: { range: () => valueRange(scene().plot.lines) },
    },
    axes: [
      { ...axis, grid: { show: false }, size: 38, space: 80, lineGap: 1.3, values: timeLabels },
      {
        ...axis,
        grid: { stroke: colour("--grid"), width: 1 },
        size: (_chart, labels) =>
          22 + CHARACTER_PX * Math.max(4, ...(labels ?? []).map(({ length }) => length)),
        space: 32,
        splits: valueTicks,
        values: valueLabels,
      },
    ],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [(chart) => drawLines(chart, element, scene())], setSelect: [zoom], setCursor: [point] },
  };
}
