// Keeps two rotations apart. A killed one's lock lapses.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { keys, scripts } from "../../../proto/ts/redis.ts";

const HOLD_MS = 4000;
const RENEW_MS = 500;

/** `work` is given a check that throws unless the lock is still this rotation's. */
export async function withLock<Result>(
  store: SealedStore,
  work: (check: () => Promise<void>) => Promise<Result>,
): Promise<Result> {
  const token = randomUUID();
  const hold = async (ms = HOLD_MS): Promise<boolean> =>
    (await store.redis.eval(scripts.lock, 1, keys.rotationLock, token, ms)) === 1;
  const check = async (): Promise<void> => {
    if (!(await hold())) throw new Error("another edgeseal key rotate is running on this system; let it end");
  };
  for (let waitedMs = 0; waitedMs <= HOLD_MS && !(await hold()); waitedMs += RENEW_MS) await sleep(RENEW_MS);
  await check();
  const renewing = setInterval(() => hold().catch(() => {}), RENEW_MS);
  try {
    return await work(check);
  } finally {
    clearInterval(renewing);
    await hold(0).catch(() => {});
  }
}
