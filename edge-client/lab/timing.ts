// Times calls on the page's own thread, where the SDK runs too.

const ROUNDS = 5;
// Some browsers' clocks tick once a millisecond.
const ROUND_MS = 16;

export interface Trial {
  run(): unknown;
  /** Gets the shortest time of one call so far. */
  report(ms: number): void;
}

/** Lets the page draw and the browser install optimised code. Unlike a timer, it is not slowed in the background. */
export function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(0);
  }).finally(() => port1.close());
}

function timeOneRound({ run }: Trial): number {
  const startMs = performance.now();
  let [calls, elapsedMs] = [0, 0];
  while (elapsedMs < ROUND_MS) {
    // Reading the clock can cost more than a short call.
    for (let left = 1 + (calls >> 2); left > 0; left--, calls++) run();
    elapsedMs = performance.now() - startMs;
  }
  return elapsedMs / calls;
}

/** Trials take turns within each round, so that noise falls on all alike. */
export async function race(trials: Trial[], onProgress: (share: number) => void): Promise<void> {
  const bestMs = new Map<Trial, number>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, trial] of trials.entries()) {
      const ms = Math.min(timeOneRound(trial), bestMs.get(trial) ?? Number.POSITIVE_INFINITY);
      bestMs.set(trial, ms);
      trial.report(ms);
      onProgress((round + (index + 1) / trials.length) / ROUNDS);
      await nextTask();
    }
  }
}
