// Finds the Redis and the master key that `backup` and `restore` work on.
import { Cluster, Redis } from "ioredis";
import { type RedisCommands, type RedisSettings, redisOptions } from "../../../lib/service/redis.ts";
import { readSecretFile } from "../../../lib/service/settings.ts";
import { parseMasterKey, Vault } from "../../../proto/ts/vault.ts";
import { type DataFolder, dataFolder, prepareDataFolder } from "../local/data-folder.ts";
import { endProcess, Part } from "../local/part.ts";
import { chooseFirstPort } from "../local/ports.ts";
import { ownRedis } from "../local/redis.ts";
import { type Addresses, claim, currentRun } from "../local/run-record.ts";
import { messageOf } from "../output.ts";

export interface StoreSettings extends Partial<RedisSettings> {
  data: string;
  masterKeyFile?: string;
  redisMib: number;
}

export interface MasterKey {
  path: string;
  vault: Vault;
}

const COMMAND_TIMEOUT_MS = 60_000;

export function readMasterKey({ data, masterKeyFile }: StoreSettings): MasterKey {
  const path = masterKeyFile ?? dataFolder(data).masterKey;
  try {
    return { path, vault: new Vault(parseMasterKey(readSecretFile(path, "the master key"))) };
  } catch (error) {
    throw new Error(
      `${messageOf(error)}; name the system's key with --master-key-file, or its folder with --data`,
    );
  }
}

export function primariesOf(redis: RedisCommands): Redis[] {
  return redis instanceof Cluster ? redis.nodes("master") : [redis];
}

/** A connection that is lost stays lost: what was read or written before may be of another history. */
async function connected<Result>(
  settings: RedisSettings,
  work: (redis: RedisCommands) => Promise<Result>,
): Promise<Result> {
  const { host, port, ...login } = redisOptions(settings);
  const options = { ...login, commandTimeout: COMMAND_TIMEOUT_MS };
  let cause: unknown;
  const remember = (error: unknown): void => {
    cause ??= error;
  };
  let redis: RedisCommands = new Redis({
    ...options,
    host,
    port,
    lazyConnect: true,
    retryStrategy: () => null,
  });
  try {
    await redis.on("error", remember).connect();
    if ((await redis.info("cluster")).includes("cluster_enabled:1")) {
      redis.disconnect();
      redis = new Cluster([{ host, port }], {
        redisOptions: options,
        lazyConnect: true,
        clusterRetryStrategy: () => null,
        dnsLookup: (name, answer) => answer(null, name),
      });
      await redis.on("error", remember).connect();
    }
  } catch (error) {
    redis.disconnect();
    throw new Error(`cannot use Redis at ${host}:${port}: ${messageOf(cause ?? error)}`);
  }
  return work(redis).finally(() => redis.disconnect());
}

function loginOf(
  folder: DataFolder,
  { redis, externalRedis }: Addresses,
  settings: StoreSettings,
): RedisSettings {
  const redisPasswordFile = externalRedis ? externalRedis.passwordFile : folder.redisPassword;
  return { redis, redisPasswordFile, redisCaFile: settings.redisCaFile };
}

/** A stopped local system's Redis is started for the time being. Meanwhile `up` cannot take the folder. */
export async function withStore<Result>(
  settings: StoreSettings,
  work: (redis: RedisCommands) => Promise<Result>,
): Promise<Result> {
  if (settings.redis) return connected({ ...settings, redis: settings.redis }, work);
  const folder = dataFolder(settings.data);
  const run = currentRun(folder);
  if (run?.phase === "running" && run.addresses)
    return connected(loginOf(folder, run.addresses, settings), work);

  prepareDataFolder(folder);
  const { record, save } = claim(folder);
  for (const leftover of record.parts.toReversed()) await endProcess(leftover);
  if (record.addresses?.externalRedis) return connected(loginOf(folder, record.addresses, settings), work);
  const port = await chooseFirstPort(0, undefined, (port) => [{ host: "127.0.0.1", port, user: "Redis" }]);
  const { part, trusted } = ownRedis(folder, port, { ...settings, durability: "strict" });
  const server: Part = new Part(part, () => {
    record.parts = server.record ? [server.record] : [];
    save();
  });
  try {
    await server.start(new AbortController().signal);
    return await connected({ redis: trusted.url, redisPasswordFile: trusted.passwordFile }, work);
  } finally {
    await server.stop();
  }
}
