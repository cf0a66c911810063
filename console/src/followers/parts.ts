import { setTimeout as sleep } from "node:timers/promises";
import type { ArchiveSettings } from "../../../lib/archive/settings.ts";
import { Watch } from "../../../lib/log/watch.ts";
import type { Logger } from "../../../lib/service/log.ts";
import { RedisLink, type RedisSettings } from "../../../lib/service/redis.ts";
import { watchKeys } from "../../../lib/store/key-watch.ts";
import type { Vault } from "../../../proto/ts/vault.ts";
import { AlertKind } from "../alerts/kind.ts";
import { Archiver } from "../history/archiver.ts";
import { openHistory } from "../history/open.ts";
import { createMetrics } from "../metrics.ts";
import { Inbound } from "../sinks/inbound.ts";
import { SinkKind } from "../sinks/kind.ts";
import { COMMAND_TIMEOUT_MS, Store } from "../store/store.ts";
import { Followers } from "./followers.ts";

const RETRY_MS = 100;

/** `gateway` is where a bridge publishes what it brings in. */
export function startFollowers(
  settings: RedisSettings & ArchiveSettings,
  gateway: string,
  vault: Vault,
  logger: Logger,
) {
  const redis = new RedisLink(settings, logger, COMMAND_TIMEOUT_MS);
  const store = new Store(redis, vault, logger, createMetrics());
  const { log, archive } = openHistory(store, settings);
  const watch = new Watch(log, redis);
  const inbound = new Inbound(store, gateway);
  const followers = new Followers(
    store,
    { log, watch },
    [new SinkKind(store, log, inbound), new AlertKind(store, archive)],
    () => inbound.linked,
  );
  const archiver = archive && new Archiver(store, archive, log, settings, (at) => followers.has(at));

  const closing = new AbortController();

  async function readFormat(): Promise<void> {
    while (redis.ready && !(await store.readFormat())) await sleep(RETRY_MS);
  }

  return {
    registry: store.metrics.registry,
    problem: () => followers.problem(),

    /** Rejects if the store turns out not to be ours to use. */
    failure: new Promise<never>((_, reject) => {
      redis.on("ready", () => readFormat().catch(reject));
      watchKeys(store, "followers", closing.signal).catch(reject);
    }),

    async close(): Promise<void> {
      closing.abort();
      await Promise.all([followers.close(), archiver?.close()]);
      await archive?.database.close();
      await inbound.close();
      watch.close();
      redis.close();
    },
  };
}
