import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "./job.ts";

const BACKOFF_MS = { first: 250, longest: 8000 };
const ANSWER_TIMEOUT_MS = 30_000;
/** How long a call that is under way at a stop may take to end. One that is cut short is sent again. */
const STOP_GRACE_MS = 1500;

export class Backoff {
  #ms = BACKOFF_MS.first;

  next(): number {
    const ms = this.#ms;
    this.#ms = Math.min(2 * ms, BACKOFF_MS.longest);
    return ms * (0.5 + Math.random() / 2);
  }

  reset(): void {
    this.#ms = BACKOFF_MS.first;
  }
}

/** Resolves early on `signal`. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.max(0, ms), undefined, { signal }).catch(() => {});
}

function inTime<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    const timer = setTimeout(
      () => reject(new Error(`no answer in ${ANSWER_TIMEOUT_MS / 1000} seconds`)),
      ANSWER_TIMEOUT_MS,
    ).unref();
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    });
  });
}

/** Calls `use` with one new connection after another, until `stopping`. */
export async function keepConnected(
  use: (connection: Connection) => Promise<void>,
  onFailure: (error: unknown) => Promise<void> | void,
  backoff: Backoff,
  stopping: AbortSignal,
): Promise<void> {
  while (!stopping.aborted) {
    const controller = new AbortController();
    const { signal } = controller;
    // Every message on its way in listens to it.
    setMaxListeners(0, signal);
    const giveUpSoon = (): void => void setTimeout(() => controller.abort(), STOP_GRACE_MS).unref();
    stopping.addEventListener("abort", giveUpSoon);
    const connection: Connection = {
      signal,
      stopping,
      fail: (error) => controller.abort(error),
      async inTime(work) {
        stopping.throwIfAborted();
        signal.throwIfAborted();
        return inTime(work(), signal);
      },
    };
    const failure = await use(connection).catch((error) => ({ error }));
    controller.abort();
    stopping.removeEventListener("abort", giveUpSoon);
    if (failure && !stopping.aborted) await onFailure(failure.error);
    await pause(backoff.next(), stopping);
  }
}
