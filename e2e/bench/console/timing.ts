import { readdirSync, readFileSync } from "node:fs";

export function print(name: string, value: number, unit: string): void {
  console.log(JSON.stringify({ case: name, subject: "console", value: Math.round(value), unit }));
}

/** The processor time of these processes' threads so far, from Linux's scheduler. */
function cpuMs(pids: number[]): number {
  const threads = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`),
  );
  return (
    threads.reduce((sum, path) => sum + Number.parseInt(readFileSync(`${path}/schedstat`, "utf8"), 10), 0) /
    1e6
  );
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

type Turn = (run: number) => Promise<unknown>;

/** Prints a task's median time, and that of `pids` on the processor, which a busy machine distorts far less. */
export function timer(pids: number[]) {
  return async (name: string, runs: number, task: Turn, prepare?: Turn): Promise<void> => {
    const [wall, cpu]: [number[], number[]] = [[], []];
    for (let run = 0; run < runs; run++) {
      await prepare?.(run);
      const [cpuBefore, before] = [cpuMs(pids), performance.now()];
      await task(run);
      wall.push(performance.now() - before);
      cpu.push(cpuMs(pids) - cpuBefore);
    }
    print(name, median(wall), "ms");
    print(name, median(cpu), "CPU ms");
  };
}
