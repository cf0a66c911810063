// For tests that must know that a message came from the archive, and not from the log.
import { HOLDER_PREFIX } from "../../lib/archive/archive.ts";
import { entryId, isBefore, START } from "../../lib/log/cursor.ts";
import { PartitionLog, STATE } from "../../lib/log/partition-log.ts";
import { vaultOf } from "../../lib/store/key-file.ts";
import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { type System, until } from "./system.ts";

const PARTITIONS = 16;

function partitionsOf(system: System) {
  const [redis, vault] = [system.redis(), vaultOf(system.folder.masterKey)];
  const open = (place, sealed) => (sealed ? vault.open(place, sealed) : undefined);
  return Array.from({ length: PARTITIONS }, (_, partition) => {
    const holdsKey = keyOf(keys.holds, partition);
    const archivedUpTo = async () => {
      const holds = Object.entries(await redis.hgetallBuffer(holdsKey));
      const [holder, sealed] = holds.find(([name]) => name.startsWith(HOLDER_PREFIX)) ?? [];
      return { ...START, ...(holder && pb.LogPosition.decode(vault.open([holdsKey, holder], sealed))) };
    };
    return { redis, log: new PartitionLog({ redis, open }, partition), archivedUpTo };
  });
}

/** How many entries have left the logs. */
export async function countTrimmed(system: System): Promise<number> {
  const tails = await Promise.all(partitionsOf(system).map(({ log }) => log.tail()));
  return tails.reduce((count, { sequence }) => count + sequence, 0);
}

/** Waits until the archive has all that was logged before this call. */
async function untilArchived(system: System) {
  const waits = partitionsOf(system).map(async (partition) => {
    // Not `head()`, which after a loss of Redis is where the archive ends.
    const head = (await partition.log.backward("+", "-", 1))[0]?.end ?? START;
    await until(async () => !isBefore(await partition.archivedUpTo(), head), "the archive to catch up");
    return { ...partition, head };
  });
  return Promise.all(waits);
}

/** Once the archive has them, trims those entries as the worker would, though none is old and the log has room. */
export async function leaveOnlyArchive(system: System): Promise<void> {
  for (const { redis, log, head } of await untilArchived(system)) {
    if (head.sequence === 0) continue;
    const id = entryId(head);
    await redis
      .multi()
      .xtrim(log.key, "MINID", id)
      .xdel(log.key, id)
      .hset(log.stateKey, STATE.trimmed, id)
      .exec();
  }
}
