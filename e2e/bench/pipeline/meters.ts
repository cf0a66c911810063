// What processes cost, as Linux counts it.
import { readFileSync } from "node:fs";
import type { Processes } from "./subject.ts";

const MICROSECONDS_PER_TICK = 10_000;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function percentile(values: number[], share: number): number {
  return Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))] ?? Number.NaN;
}

/** User and system time, with that of children such as Redis's rewriter. */
export function cpuMicroseconds(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const afterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return sum(afterName.slice(11, 15).map(Number)) * MICROSECONDS_PER_TICK;
}

export function residentKib(pids: number[]): number {
  return sum(
    pids.map((pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1])),
  );
}

/** Returns a function that gives the microseconds that each kind of process has used since. */
export function startCpuMeter(processes: Processes): () => Record<string, number> {
  const starts = Object.entries(processes).map(([name, pids]) => {
    const read = (): number => sum(pids.map(cpuMicroseconds));
    return { name, read, start: read() };
  });
  return () => Object.fromEntries(starts.map(({ name, read, start }) => [name, read() - start]));
}
