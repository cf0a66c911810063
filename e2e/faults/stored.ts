// A test's view of what a local system keeps in Redis.
import type { Redis } from "ioredis";
import { PartitionLog } from "../../lib/log/partition-log.ts";
import { vaultOf as vaultOfFile } from "../../lib/store/key-file.ts";
import { keyOf, partitionOf } from "../../proto/ts/redis.ts";
import type { Vault } from "../../proto/ts/vault.ts";
import type { System } from "../support/system.ts";
import { readLog } from "./workload.ts";

export const vaultOf = ({ folder }: System): Vault => vaultOfFile(folder.masterKey);

/** One of the keys of that client's partition. */
export const keyFor = (template: string, client: string): string => keyOf(template, partitionOf(client, 16));

/** The log of that client's partition. Opening a damaged value throws. */
export function logFor(system: System, client: string, partitions = 16): PartitionLog {
  const vault = vaultOf(system);
  const open = (place, sealed) => (sealed ? vault.open(place, sealed) : undefined);
  return new PartitionLog({ redis: system.redis(), open }, partitionOf(client, partitions));
}

/** The texts of the messages in the log. */
export async function textsIn({ api }: System, filter: string): Promise<string[]> {
  const texts: string[] = [];
  for await (const { text = "" } of readLog(api, filter)) texts.push(text);
  return texts;
}

export const workerMetric = async (
  system: System,
  name: string,
  labels?: Record<string, string>,
): Promise<number> => (await system.metrics("worker")).sum(name, labels);

/** A serialised copy of every key, by which any change shows. */
export async function contentsOf(redis: Redis): Promise<Record<string, string>> {
  const dumps = (await redis.keys("*")).map(async (key) => [
    key,
    (await redis.dumpBuffer(key)).toString("base64"),
  ]);
  return Object.fromEntries(await Promise.all(dumps));
}
