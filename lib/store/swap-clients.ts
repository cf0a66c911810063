import { keyOf, keys, scripts } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { type AuditEntry, sealAudit } from "./audit.ts";
import type { SealedStore } from "./sealed-store.ts";

export interface Swap {
  name: string;
  /** Sealed records; `undefined` stands for none. */
  from: Buffer | undefined;
  to: Buffer | undefined;
}

/** Replaces clients' records and tells the partition's owner, or else gives the first whose record had changed. */
export async function swapClients(
  store: SealedStore,
  partition: number,
  swaps: Swap[],
  entries: AuditEntry[] = [],
): Promise<Swap | undefined> {
  const [clients, outbox] = [keyOf(keys.clients, partition), keyOf(keys.audit, partition)];
  const change = pb.Change.encode({ clients: swaps.map(({ name }) => name), audit: entries.length > 0 });
  const audit = entries.length > 0 ? sealAudit(store.vault, outbox, entries) : ["", ""];
  const values = swaps.flatMap(({ name, from, to }) => [name, from ?? "", to ?? ""]);
  const args = [clients, keyOf(keys.changes, partition), outbox, Buffer.from(change.finish()), ...audit];
  const place = await store.write(clients, (redis) =>
    redis.call("eval", [scripts.swap_clients, 3, ...args, ...values]),
  );
  return swaps[Number(place) - 1];
}
