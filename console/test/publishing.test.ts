// The bounds and checks of publishing that need no worker. e2e/console/publishing.test.ts has the rest.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freePort } from "../../e2e/support/ports.ts";
import { until } from "../../e2e/support/system.ts";
import { connect } from "../../edge-client/src/node.ts";
import { formatCredential } from "../../proto/ts/access.ts";
import { consoleKeys, keyOf } from "../../proto/ts/redis.ts";
import { DEFAULT_SUITE } from "../../proto/ts/suites.ts";
import type { NewMessage } from "../api/index.ts";
import { IdempotencyKeys } from "../src/publish/idempotency-keys.ts";
import { outgoingOf } from "../src/publish/outgoing.ts";
import { Requests } from "../src/publish/requests.ts";
import { StreamPool } from "../src/publish/stream-pool.ts";
import { problemOf, startConsole, type TestConsole } from "./fixture.ts";

const HOUR_MS = 3_600_000;
let it: TestConsole;
beforeAll(async () => {
  it = await startConsole();
});
afterAll(() => it.close());

describe("idempotency keys", () => {
  const RECORD = { stream: Buffer.alloc(8), firstNumber: 1 };
  /** Keys of one shard, since the bounds are each shard's. */
  function keysWith(shard: string, bounds: { keysPerShard: number; keepMs: number; leastKeepMs: number }) {
    const keys = new IdempotencyKeys(it.parts.store, bounds);
    const redisKeys = [consoleKeys.idempotencyKeys, consoleKeys.idempotencyAges].map((name) =>
      keyOf(name, shard),
    );
    return { keys, redisKeys, add: (field: string) => keys.add({ shard, field }, RECORD) };
  }

  test("the oldest makes room for a new one", async () => {
    const { add, redisKeys } = keysWith("count", { keysPerShard: 2, keepMs: HOUR_MS, leastKeepMs: 0 });
    for (const field of ["a", "b", "c"]) await add(field);
    expect((await it.store.redis.hkeys(redisKeys[0])).sort()).toEqual(["b", "c"]);
    expect(await it.store.redis.zrange(redisKeys[1], "0", "-1")).toEqual(["b", "c"]);
  });

  test("a young one is kept, and the new one refused", async () => {
    const { add } = keysWith("young", { keysPerShard: 1, keepMs: HOUR_MS, leastKeepMs: HOUR_MS });
    await add("a");
    await expect(add("b")).rejects.toMatchObject({ status: 429, code: "too_many" });
    expect(await add("a")).toBeUndefined();
  });

  test("old ones go as new ones come, and all go when none come", async () => {
    const { add, redisKeys } = keysWith("age", { keysPerShard: 9, keepMs: HOUR_MS, leastKeepMs: 0 });
    await add("old");
    await it.store.redis.zincrby(redisKeys[1], -HOUR_MS, "old");
    await add("new");
    expect(await it.store.redis.hkeys(redisKeys[0])).toEqual(["new"]);
    const brief = keysWith("idle", { keysPerShard: 9, keepMs: 20, leastKeepMs: 0 });
    await brief.add("a");
    await until(async () => (await it.store.redis.exists(brief.redisKeys)) === 0, "the keys to expire");
  });

  test("a record is settled once, and leaves nothing if every message was refused", async () => {
    const { keys, add, redisKeys } = keysWith("settle", { keysPerShard: 9, keepMs: HOUR_MS, leastKeepMs: 0 });
    const place = { shard: "settle", field: "a" };
    const refused = await add("a");
    expect(await keys.settle(place, refused, Uint8Array.of(1, 1))).toBe(true);
    expect(await it.store.redis.exists(redisKeys)).toBe(0);
    const second = await add("a");
    expect(await keys.settle(place, refused, Uint8Array.of(0, 0))).toBe(false);
    expect(await keys.settle(place, second, Uint8Array.of(0, 1))).toBe(true);
    expect([...(await keys.find(place)).value.reasons]).toEqual([0, 1]);
  });

  test("a fingerprint changes with every field, and not with the order of headers", () => {
    const keys = new IdempotencyKeys(it.parts.store);
    const print = (change: Partial<NewMessage>) =>
      keys
        .fingerprint([outgoingOf("t", { topic: "a", text: "x", headers: { p: "1", q: "2" }, ...change })])
        .toString("hex");
    const changes = [
      ...[{}, { topic: "b" }, { text: "y" }, { contentType: "a/b" }, { headers: { p: "1" } }],
      ...[{ retain: true }, { ttlMs: 1 }, { time: "2031-03-04" }],
    ];
    expect(new Set(changes.map(print)).size).toBe(changes.length);
    expect(print({ headers: { q: "2", p: "1" }, retain: false })).toBe(print({}));
  });
});

test("a stream is lent to one batch at a time, and the queue for one is bounded in length and time", async () => {
  const pool = new StreamPool(1, 1, 20);
  const lent = await pool.take();
  const waiting = pool.take();
  await expect(pool.take()).rejects.toMatchObject({ code: "unavailable" });
  pool.giveBack({ ...lent, firstNumber: 5 });
  expect(await waiting).toEqual({ stream: lent.stream, firstNumber: 5 });
  await expect(pool.take()).rejects.toMatchObject({ code: "unavailable" });
  pool.giveBack(lent);
  expect(await pool.take()).toBe(lent);
});

test("waiting requests are bounded for a token and in all, and a hang-up makes room", async () => {
  const gateway = `ws://127.0.0.1:${await freePort()}`;
  const credential = formatCredential({
    gateway,
    name: "asker",
    suite: DEFAULT_SUITE,
    secret: Buffer.alloc(32),
  });
  const client = await connect(credential, { storage: "memory", wait: false });
  const requests = new Requests({ onlineClient: () => client }, { forToken: 1, inAll: 2 });
  const hangUp = new AbortController();
  const ask = (token: string, timeoutMs: number, signal = new AbortController().signal) =>
    requests.ask(token, { topic: "a", text: "", timeoutMs }, signal).catch(({ code }) => code);
  const waiting = [ask("first", HOUR_MS, hangUp.signal)];
  expect(await ask("first", 1)).toBe("too_many");
  waiting.push(ask("second", HOUR_MS, hangUp.signal));
  expect(await ask("third", 1)).toBe("too_many");
  hangUp.abort();
  await Promise.all(waiting);
  expect(await ask("first", 1)).toBe("no_reply");
  const [large, stop] = [{ topic: "a", text: "x".repeat(16 * 1024) }, new AbortController()];
  const heavy = requests.ask("first", large, stop.signal).catch(() => {});
  expect(await ask("second", 1)).toBe("too_many");
  stop.abort();
  await heavy;
  await client.close();
});

const good = { topic: "a", text: "" };
test.each([
  [[], 400, "fewer than 1"],
  [Array(1001).fill(good), 400, "more than 1000"],
  [[good, { topic: "a/#", text: "" }], 400, "messages[1]: cannot publish"],
  [[good, { topic: "a" }], 400, "messages[1]: give exactly one"],
  [[good, { ...good, time: "noon" }], 400, 'messages[1]: "time"'],
  [[good, { ...good, colour: "red" }], 400, "unknown field"],
  [[good], 503, "nothing was published"],
])("batch %# is refused with its cause", async (messages, status, cause) => {
  const problem = await problemOf(it.api.call("POST /messages/batch", { body: { messages } }));
  expect(problem).toMatchObject({ status, detail: expect.stringContaining(cause) });
});

test.each(["", "k".repeat(256)])("the header Idempotency-Key %# is refused", async (key) => {
  const response = await fetch(`${it.url}/api/v1/messages`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${it.adminToken}`,
      "content-type": "application/json",
      "idempotency-key": key,
    },
    body: JSON.stringify(good),
  });
  expect(await response.json()).toMatchObject({
    status: 400,
    detail: expect.stringContaining("Idempotency-Key"),
  });
});

test("large batches that wait count by their size", async () => {
  const pool = new StreamPool(1, 10);
  const lent = await pool.take();
  const large = pool.take(2 ** 20);
  await expect(pool.take()).rejects.toMatchObject({ code: "unavailable" });
  pool.giveBack(lent);
  await large;
  const small = pool.take();
  pool.giveBack(lent);
  expect(await small).toBe(lent);
});
