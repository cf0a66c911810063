// When the clocks go back, an hour's times come twice. The order of a log's rows tells which is which.

export interface Moment {
  /** What the clock showed, as if it were UTC. */
  wallMs: number;
  /** One, or in a repeated hour two, the earlier first. */
  instants: number[];
}

const HOUR_MS = 3_600_000;

/** How many rows next to `index`, going by `step`, have the same time as it. */
function repeats(moments: Moment[], index: number, step: number): number {
  let count = 0;
  while (moments[index + count * step] && moments[index + count * step]?.wallMs === moments[index]?.wallMs)
    count++;
  return count;
}

/** How many of the rows from `start` up to `end` were written before the clocks changed, or after if newest first. */
function splitOf(
  moments: Moment[],
  start: number,
  end: number,
): { count: number; direction: number } | undefined {
  const walls = moments.slice(start, end).map(({ wallMs }) => wallMs);
  const steps = walls.slice(1).map((wallMs, index) => Math.sign(wallMs - (walls[index] as number)));
  const lead = (walls[0] as number) - (moments[start - 1]?.wallMs ?? Number.NaN);
  const trail = (moments[end]?.wallMs ?? Number.NaN) - (walls.at(-1) as number);
  if (lead * trail < 0) return undefined;
  const direction = Math.sign(lead || trail || steps.reduce((sum, step) => sum + step, 0));
  if (direction === 0) return undefined;

  const turn = steps.indexOf(-direction);
  if (turn >= 0) return turn === steps.lastIndexOf(-direction) ? { count: turn + 1, direction } : undefined;
  // An hourly log has one time twice as often as the others.
  const usual = start > 0 ? repeats(moments, start - 1, -1) : repeats(moments, end, 1);
  if (!steps.includes(direction) && walls.length === 2 * usual) return { count: usual, direction };
  // The log ends, or begins, within the hour.
  if (end === moments.length && Math.abs(lead) <= HOUR_MS) return { count: walls.length, direction };
  if (start === 0 && Math.abs(trail) <= HOUR_MS) return { count: 0, direction };
  return undefined;
}

/** Each row's instant. Calls `refuse` with the first row whose hour the order does not settle. */
export function settleRepeatedHours(moments: Moment[], refuse: (index: number) => never): number[] {
  const timesMs: number[] = [];
  for (let start = 0; start < moments.length; start = timesMs.length) {
    const { wallMs, instants } = moments[start] as Moment;
    if (instants.length === 1) {
      timesMs.push(instants[0] as number);
      continue;
    }
    const isInSameHour = (moment?: Moment): boolean =>
      moment?.instants.length === 2 && Math.abs(moment.wallMs - wallMs) < 24 * HOUR_MS;
    let end = start + 1;
    while (isInSameHour(moments[end])) end++;
    const { count, direction } = splitOf(moments, start, end) ?? refuse(start);
    for (const [index, moment] of moments.slice(start, end).entries()) {
      const isEarlier = direction > 0 ? index < count : index >= count;
      timesMs.push(moment.instants[isEarlier ? 0 : 1] as number);
    }
  }
  return timesMs;
}
