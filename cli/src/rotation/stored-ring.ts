// The two changes that a rotation makes to the key ring in Redis. Each commits with its audit entry.
import { PartitionLog } from "../../../lib/log/partition-log.ts";
import { ACTORS, type AuditEntry } from "../../../lib/store/audit.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import constants from "../../../proto/constants.json" with { type: "json" };
import type { EarlierKey, MasterKey } from "../../../proto/ts/key-ring.ts";
import { pb } from "../../../proto/ts/server.ts";
import { FORMAT_PLACE, keyIdOf, Vault } from "../../../proto/ts/vault.ts";

async function replaceRing(
  store: SealedStore,
  sealer: MasterKey,
  earlier: readonly EarlierKey[],
  entry: Omit<AuditEntry, "actor" | "target">,
): Promise<void> {
  const format = pb.Format.encode({
    version: constants.keyRingFormatVersion,
    partitions: store.partitions.length,
    earlierKeys: earlier.map((each) => ({ ...each, key: each.key.reveal() })),
  });
  const sealed = new Vault(() => [sealer]).seal(FORMAT_PLACE, format.finish());
  const present = await store.redis.hgetBuffer(...FORMAT_PLACE);
  const write = new GuardedWrite().set(...FORMAT_PLACE, sealed);
  write.audit({ actor: ACTORS.operator, target: "master", ...entry });
  const isOurs = present && keyIdOf(present) === store.vault.ring.current.id;
  if (!isOurs || !(await write.ifEquals(...FORMAT_PLACE, present).commit(store)))
    throw new Error("the key ring in Redis was changed meanwhile");
  store.vault.adopt(sealed);
}

/** From now on the services seal under `next`, and the old key alone starts none. */
export function switchTo(store: SealedStore, next: MasterKey): Promise<void> {
  const { current, earlier } = store.vault.ring;
  return replaceRing(store, next, [...earlier, { key: current, retiredAtMs: 0, logEnds: [] }], {
    action: "key.rotate",
    changes: { keyId: { from: current.id, to: next.id } },
  });
}

/** From now on `old` opens only the log entries that there are. */
export async function retire(store: SealedStore, old: MasterKey): Promise<void> {
  const { current, earlier } = store.vault.ring;
  const endOf = async (partition: number): Promise<pb.LogPosition.$Properties> => {
    const log = new PartitionLog(store, partition);
    // A log that has been trimmed to nothing still has its end, up to which the archive has chunks.
    return (await log.backward("+", "-", 1))[0]?.end ?? log.head();
  };
  const logEnds = await Promise.all(store.partitions.map(endOf));
  await replaceRing(
    store,
    current,
    [...earlier.slice(0, -1), { key: old, retiredAtMs: Date.now(), logEnds }],
    {
      action: "key.retire",
      changes: { keyId: { from: old.id } },
    },
  );
}
