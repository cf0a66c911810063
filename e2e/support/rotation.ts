// What the tests of `key rotate` share.
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { specOf } from "../../proto/ts/redis.ts";
import { keyIdOf } from "../../proto/ts/vault.ts";

/** Calls `send` with 0, 1, 2 and so on, until `stop()`, which gives the texts of those numbers. */
export function keepSending(send: (text: string) => Promise<unknown>, pauseMs = 20) {
  const sent: string[] = [];
  let going = true;
  const ended = (async () => {
    for (; going; await sleep(pauseMs)) {
      await send(`${sent.length}`);
      sent.push(`${sent.length}`);
    }
  })();
  ended.catch(() => {});
  return async (): Promise<string[]> => {
    going = false;
    await ended;
    return sent;
  };
}

/** The ids of the keys that the values of the sealed hashes are under. */
export async function keyIdsOfHashes(redis: Redis): Promise<string[]> {
  const ids = new Set<string>();
  for (const key of await redis.keys("*")) {
    const spec = specOf(key);
    if (!spec?.sealed || spec.type !== "hash") continue;
    for (const [field, sealed] of Object.entries(await redis.hgetallBuffer(key)))
      if (!spec.plainFields?.includes(field)) ids.add(keyIdOf(sealed));
  }
  return [...ids];
}
