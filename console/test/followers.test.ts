// Sinks on a real Redis, with the followers in this process.
import { afterEach, beforeEach, expect, test } from "vitest";
import { until } from "../../e2e/support/system.ts";
import { consoleKeys } from "../../proto/ts/redis.ts";
import type { SinkSettings } from "../api/index.ts";
import { announceChange, readCrew } from "../src/followers/leases.ts";
import { MOST_DEAD_LETTERS } from "../src/sinks/dead-letters.ts";
import { PARTITIONS, problemOf, startConsole, type TestConsole } from "./fixture.ts";
import { startPickyWebhook } from "./picky-webhook.ts";

const name = "hook";
let it: TestConsole;
let hook: Awaited<ReturnType<typeof startPickyWebhook>>;

beforeEach(async () => {
  [it, hook] = await Promise.all([startConsole(), startPickyWebhook()]);
});
afterEach(async () => {
  await it.close();
  hook.close();
});

const put = (more: Partial<SinkSettings> = {}) =>
  it.api.call("PUT /sinks/:name", { name, body: { type: "webhook", url: hook.url, ...more } });
const sink = async () => (await it.api.call("GET /sinks")).items[0];
const letters = (query = {}) => it.api.call("GET /sinks/:name/dead-letters", { name, query });
const append = (...payloads: string[]) =>
  it.store.append(payloads.map((payload) => ({ from: "a", topic: "t", payload })));
const shows = (expected: object) => {
  const matches = async () => expect.objectContaining(expected).asymmetricMatch(await sink());
  return until(matches, JSON.stringify(expected));
};
const faults = async () => (await it.api.call("GET /stats")).faults.map(({ code }) => code);

test("a refused message is set aside with its reason, sealed, and can be sent again or dropped", async () => {
  const followers = it.startFollowers();
  await append("1", "poison a", "2", "poison b", "poison c", "3");
  await put();
  await shows({ sent: 3, deadLetters: 3, state: "running", lagMs: 0 });
  expect(hook.texts()).toEqual(["1", "2", "3"]);
  expect(await faults()).toContain("dead_letters");
  expect(await it.parts.store.metrics.registry.metrics()).toContain('sink_dead_letters{sink="hook"} 3');
  expect(await followers.registry.metrics()).toContain('{sink="hook",result="set_aside"} 3');
  expect(String(await it.store.redis.hvalsBuffer(consoleKeys.deadLetters))).not.toMatch(/poison|400/);

  const first = await letters({ limit: 2 });
  const [a, b] = first.items;
  expect(a).toMatchObject({
    reason: expect.stringContaining("400"),
    resending: false,
    message: { text: "poison a" },
  });
  expect(await letters({ cursor: first.cursor })).toEqual({
    items: [expect.objectContaining({ message: expect.objectContaining({ text: "poison c" }) })],
    total: 3,
    overflowed: 0,
  });

  const resend = (ids?: string[]) =>
    it.api.call("POST /sinks/:name/dead-letters/resend", { name, body: { ids } });
  expect(await resend([a.id, "no/such/1"])).toEqual({ count: 1 });
  await until(async () => (await letters()).items[0].setAsideAt > a.setAsideAt, "the second refusal");
  expect((await letters()).items.map(({ resending }) => resending)).toEqual([false, false, false]);

  expect(await it.api.call("POST /sinks/:name/dead-letters/drop", { name, body: { ids: [b.id] } })).toEqual({
    count: 1,
  });
  hook.picky = false;
  expect(await resend()).toEqual({ count: 2 });
  await shows({ sent: 5, deadLetters: 0 });
  expect(hook.texts()).toEqual(["1", "2", "3", "poison a", "poison c"]);
  expect(await it.store.redis.hkeys(consoleKeys.deadLetters)).toEqual([name]);
});

test.each([400, 401])(
  "a webhook that answers %i to everything has an outage, and then gets it all",
  async (status) => {
    it.startFollowers();
    await append("1");
    await put();
    await shows({ sent: 1 });
    hook.status = status;
    await append("2", "3", "4");
    await shows({ state: "retrying", error: expect.stringContaining(`${status}`) });
    const { requests } = hook;
    await until(() => hook.requests > requests + 1, "more tries");
    hook.status = 204;
    await shows({ sent: 4, state: "running", deadLetters: 0 });
    expect([...new Set(hook.texts())]).toEqual(["1", "2", "3", "4"]);
  },
);

test.each(["skip", "block"] as const)(
  "dead letters are bounded when the sink is to %s",
  async (whenBehind) => {
    it.startFollowers();
    const fitting = Math.floor(MOST_DEAD_LETTERS.bytes / 801_000);
    const large = Array.from({ length: fitting + 2 }, (_, index) => `poison ${index}`.padEnd(800_000));
    for (const [index, text] of large.entries()) await append(`${index}`, text);
    await append("last");
    await put({ whenBehind });
    const oldest = async () => (await letters()).items[0].message.text.trim();
    if (whenBehind === "skip") {
      await shows({ lagMs: 0, deadLetters: fitting });
      expect([await oldest(), (await letters()).overflowed]).toEqual(["poison 2", 2]);
    } else {
      await shows({ error: expect.stringContaining("no room"), deadLetters: fitting });
      expect(await oldest()).toBe("poison 0");
      await it.api.call("POST /sinks/:name/dead-letters/drop", { name, body: {} });
      await shows({ lagMs: 0, deadLetters: 2, state: "running" });
    }
    expect(hook.texts()).toEqual([...large.map((_, index) => `${index}`), "last"]);
  },
);

test("processes share the partitions out and hand them on, with nothing lost, repeated or reordered", async () => {
  const senders = Array.from({ length: 60 }, (_, index) => `meter-${index}`);
  let rounds = 0;
  const whileSending = (isDone: () => Promise<boolean>, what: string) =>
    until(async () => {
      await it.store.append(senders.map((from) => ({ from, topic: "t", payload: `${rounds}` })));
      rounds++;
      return isDone();
    }, what);
  const shares = async () => {
    const owners = await it.store.redis.hmget(consoleKeys.leases, ...it.parts.store.partitions.map(String));
    return [...new Set(owners)].map((id) => (id ? owners.filter((owner) => owner === id).length : 0)).sort();
  };
  const sharedAs = (...expected: number[]) =>
    whileSending(async () => `${await shares()}` === `${expected}`, `shares of ${expected}`);

  await put({ whenBehind: "block" });
  await until(async () => (await faults()).includes("no_follower"), "the warning");
  const first = it.startFollowers();
  await sharedAs(PARTITIONS);
  const others = [it.startFollowers(), it.startFollowers()];
  await sharedAs(5, 5, 6);
  const hasSent = async ({ registry }: typeof first) => /result="sent"} [1-9]/.test(await registry.metrics());
  await whileSending(async () => (await Promise.all(others.map(hasSent))).every(Boolean), "each to send");
  await first.close();
  await sharedAs(8, 8);

  await shows({ lagMs: 0, sent: rounds * senders.length });
  for (const sender of senders) {
    const numbers = hook.messages.filter(({ from }) => from === sender).map(({ text }) => Number(text));
    expect(numbers).toEqual([...Array(rounds).keys()]);
  }
  expect(await faults()).not.toContain("no_follower");
});

test("a process that has died, or whose lease is from before the clock was set back, loses its partitions", async () => {
  const lease = (lapsesInMs: number) => `${Date.now() + lapsesInMs} 0 `;
  await it.store.redis.hset(consoleKeys.leases, {
    ...{ "member:dead": lease(1000), 0: "dead" },
    ...{ "member:future": lease(3_600_000), 1: "future" },
  });
  it.startFollowers();
  await until(async () => {
    const { members, unfollowed } = await readCrew(it.parts.store);
    return members.length === 1 && unfollowed.length === 0;
  }, "the takeover");
});

test("a change holds from its answer on, and a sink that is added again inherits nothing", async () => {
  it.startFollowers();
  await put({ whenBehind: "block" });
  await append("1", "poison");
  await shows({ deadLetters: 1, sent: 1 });
  await put({ filter: "other" });
  expect(await it.parts.log.holders()).toEqual(new Set());
  await append("unwanted");
  await shows({ lagMs: 0, sent: 1, deadLetters: 1 });

  await it.api.call("DELETE /sinks/:name", { name });
  expect(await it.store.redis.exists(consoleKeys.progress, consoleKeys.deadLetters)).toBe(0);
  expect(await problemOf(letters())).toMatchObject({ code: "not_found" });
  expect(await put({ start: "now" })).toMatchObject({ sent: 0, deadLetters: 0 });
  await append("2");
  await shows({ sent: 1 });
  expect(hook.texts()).toEqual(["1", "2"]);
});

test("what a crash leaves of a removed sink is cleared away", async () => {
  it.startFollowers();
  await put({ whenBehind: "block" });
  await append("1", "poison");
  await shows({ deadLetters: 1, sent: 1 });
  await it.store.redis.hdel(consoleKeys.sinks, name);
  await announceChange(it.parts.store);
  expect(await it.store.redis.exists(consoleKeys.progress, consoleKeys.deadLetters)).toBe(0);
  expect(await it.parts.log.holders()).toEqual(new Set());
});

test("a sink whose progress does not open waits, and goes on once it is put back", async () => {
  const before = it.startFollowers();
  await put();
  await append("1");
  await shows({ sent: 1, lagMs: 0 });
  await before.close();
  const { redis } = it.store;
  const field = `sink:${name}/${it.parts.store.partitionOf("a")}`;
  const sealed = await redis.hgetBuffer(consoleKeys.progress, field);
  await redis.hset(consoleKeys.progress, field, "spoilt");
  await append("2");
  const { registry } = it.startFollowers();
  await until(async () => (await registry.metrics()).includes("sink_failures_total{"), "the failure");
  await shows({ error: expect.stringContaining("quarantined") });
  await redis.hset(consoleKeys.progress, field, sealed);
  await shows({ sent: 2, state: "running" });
  expect(hook.texts()).toEqual(["1", "2"]);
});

test("a destination's own words are shown to an admin, and are not in the faults", async () => {
  it.startFollowers();
  await append("poison");
  await put();
  await shows({ error: expect.stringContaining("not a reading") });
  const fault = (await it.api.call("GET /stats")).faults.find(({ code }) => code === "sink_failing");
  expect(fault.problem).toMatch(/answered 400 Bad Request\.$/);
});

test("a dead letter that draws an error when it is sent again stays, with that as its reason", async () => {
  it.startFollowers();
  await append("1", "poison");
  await put();
  await shows({ deadLetters: 1 });
  hook.status = 500;
  await it.api.call("POST /sinks/:name/dead-letters/resend", { name, body: {} });
  await until(async () => (await letters()).items[0].reason.includes("500"), "the new reason");
  expect((await letters()).items).toMatchObject([{ resending: false }]);
});
