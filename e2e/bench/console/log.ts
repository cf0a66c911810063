// Times reading one device's last hour from logs of several lengths. docs/rest-api.md has the results.
// Usage: npx tsx e2e/bench/console/log.ts [MESSAGES...]
// The log is written here as the worker would write it, since a worker cannot backdate what it stores.
import assert from "node:assert/strict";
import type { Api, MessageQuery } from "../../../console/api/index.ts";
import { PARTITIONS, startConsole, type TestConsole } from "../../../console/test/fixture.ts";
import { keyOf, keys, partitionOf } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { print, timer } from "./timing.ts";

const DEVICES = Array.from({ length: 5000 }, (_, index) => `meter-${index}`);
const [PERIOD_MS, LAST_PERIODS] = [60_000, 60];
/** Only so that seeding is quick. In the hour that is read each message has its own entry, which is the worst case. */
const OLDER_ENTRY_MESSAGES = 100;
const payload = Buffer.from('{"celsius":21.53,"humidity":44.21,"co2":712}');
const stream = Buffer.alloc(8);

async function seed({ redis, vault }: TestConsole["store"], periods: number, endMs: number): Promise<void> {
  for (let partition = 0; partition < PARTITIONS; partition++) {
    const senders = DEVICES.filter((name) => partitionOf(name, PARTITIONS) === partition);
    const [log, state] = [keyOf(keys.log, partition), keyOf(keys.state, partition)];
    const head = { timeMs: 0, sequence: 0 };
    for (let left = periods; left > 0; left--) {
      const size = left > LAST_PERIODS ? OLDER_ENTRY_MESSAGES : 1;
      const writes = redis.pipeline();
      for (let first = 0; first < senders.length; first += size) {
        head.timeMs = endMs - left * PERIOD_MS + Math.floor((PERIOD_MS * first) / senders.length);
        const id = `${head.timeMs}-${++head.sequence}`;
        const records = senders.slice(first, first + size).map((sender) => ({
          sender,
          stream,
          number: periods - left + 1,
          receivedAtMs: head.timeMs,
          content: { topic: `sensors/${sender}/climate`, payload, capturedAtMs: head.timeMs },
        }));
        writes.xadd(
          log,
          id,
          keys.entryField,
          vault.seal([log, id], pb.LogBatch.encode({ records }).finish()),
        );
      }
      await writes.exec();
    }
    await redis.hset(state, "head", vault.seal([state, "head"], pb.LogPosition.encode(head).finish()));
  }
}

async function count(api: Api, query: MessageQuery): Promise<number> {
  const { items, more, cursor } = await api.call("GET /messages", { query });
  return items.length + (more ? await count(api, { ...query, cursor }) : 0);
}

const given = process.argv.slice(2).map(Number);
for (const messages of given.length > 0 ? given : [1_000_000, 10_000_000]) {
  const { store, api, close } = await startConsole();
  try {
    const time = timer([process.pid, store.pid]);
    const endMs = Date.now();
    await seed(store, Math.ceil(messages / DEVICES.length), endMs);
    const since = new Date(endMs - LAST_PERIODS * PERIOD_MS).toISOString();
    const lastHour = (query: MessageQuery) => async () =>
      assert.equal(await count(api, { ...query, since }), LAST_PERIODS);
    const usedBytes = Number(/used_memory:(\d+)/.exec(await store.redis.info("memory"))?.[1]);
    print(`${messages}: Redis memory`, usedBytes / 2 ** 20, "MiB");
    await time(`${messages}: newest 100`, 9, () => api.call("GET /messages", { query: { order: "newest" } }));
    await time(`${messages}: last hour, by sender`, 9, lastHour({ from: "meter-7" }));
    await time(`${messages}: last hour, by filter`, 1, lastHour({ filter: "sensors/meter-7/#" }));
  } finally {
    await close();
  }
}
