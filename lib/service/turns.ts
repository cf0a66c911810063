// Long jobs take turns on the event loop, so that short requests are answered in between, however many jobs there are.

const TURN_MS = 4;

const waiting: (() => void)[] = [];
/** Undefined until a job has asked in this round of the event loop. */
let turnEndsAtMs: number | undefined;

function beginTurn(): void {
  turnEndsAtMs = performance.now() + TURN_MS;
  setImmediate(() => {
    turnEndsAtMs = undefined;
    if (waiting.length === 0) return;
    beginTurn();
    waiting.shift()?.();
  });
}

/** Call between the steps of a long job. Gives a promise to await once this round's time is used up. */
export function nextTurn(): Promise<void> | undefined {
  if (turnEndsAtMs === undefined) beginTurn();
  else if (performance.now() > turnEndsAtMs) return new Promise((resolve) => waiting.push(resolve));
  return undefined;
}
