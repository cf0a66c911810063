// A service's part in a rotation of the master key: it follows the stored key ring, and says which keys it has.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import type { SealedStore } from "./sealed-store.ts";

const EVERY_MS = 500;

/** Resolves once `signal` aborts. Rejects if the store comes to need a key that this process lacks. */
export async function watchKeys(store: SealedStore, service: string, signal: AbortSignal): Promise<void> {
  const { vault } = store;
  const self = { service, id: randomUUID(), host: hostname() };
  let reportedId = vault.ring.current.id;
  while (await sleep(EVERY_MS, true, { signal }).catch(() => false)) {
    vault.ring.reread();
    if (!(await store.followFormat())) continue;
    const { current, offered, rotating } = vault.ring;
    // The report tells the rotation that nothing more will be written under the old key.
    if (current.id !== reportedId) await store.writesSettled();
    reportedId = current.id;
    const keyIds = offered.map(({ id }) => Buffer.from(id, "hex"));
    const report = pb.KeyHolder.encode({ ...self, keyIds, rotating }).finish();
    await store.redis.spublish(keys.keyHolders, vault.seal([keys.keyHolders, ""], report)).catch(() => {});
  }
}
