// A step without a reading is not always a gap: the device may simply report less often than the step.
// So each silence is compared with the device's own rhythm just before and just after it.

const NEIGHBOURS = 6;
const FEWEST_NEIGHBOURS = 3;
/** In usual intervals. A device whose interval is a little over one step skips a step now and then. */
const GAP = 2.5;
/** With several readings in a step, even one empty step is a gap. */
const GAP_WHEN_DENSE = 1.5;

interface Step {
  timeMs: number;
  count: number;
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

/** The slower side counts, so that a device which changes its rate keeps its line. */
function usualIntervalMs(intervalsMs: number[], index: number): number | undefined {
  const before = intervalsMs.slice(Math.max(0, index - NEIGHBOURS), index);
  const after = intervalsMs.slice(index + 1, index + 1 + NEIGHBOURS);
  const sides = [before, after].filter(({ length }) => length >= FEWEST_NEIGHBOURS);
  if (sides.length > 0) return Math.max(...sides.map(median));
  return intervalsMs.length > 1 ? Math.min(...before, ...after) : undefined;
}

/** Splits steps, which are in order of time, into the runs that are drawn as unbroken lines. */
export function runsOf<Point extends Step>(points: Point[], stepMs: number): Point[][] {
  const intervalsMs = points.slice(1).map(({ timeMs }, index) => timeMs - (points[index] as Point).timeMs);
  const isGapAfter = (index: number): boolean => {
    const intervalMs = intervalsMs[index] ?? 0;
    if (intervalMs <= stepMs) return false;
    const isDense = points.slice(index, index + 2).every(({ count }) => count > 1);
    const usualMs = usualIntervalMs(intervalsMs, index) ?? (isDense ? stepMs : intervalMs);
    return intervalMs > Math.max(usualMs, stepMs) * (isDense ? GAP_WHEN_DENSE : GAP);
  };
  const runs: Point[][] = [];
  for (const [index, point] of points.entries()) {
    if (index === 0 || isGapAfter(index - 1)) runs.push([]);
    runs.at(-1)?.push(point);
  }
  return runs;
}
