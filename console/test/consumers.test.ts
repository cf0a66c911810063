import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { until } from "../../e2e/support/system.ts";
import { START } from "../../lib/log/cursor.ts";
import { partitionOf } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import type { ConsumerSettings, Message, Token } from "../api/index.ts";
import { ClaimTimer } from "../src/consumers/claims.ts";
import { Consumers } from "../src/consumers/consumers.ts";
import { PARTITIONS, problemOf, type Sent, startConsole, type TestConsole } from "./fixture.ts";

const name = "billing";
const ADMIN: Token = { name: "admin", scopes: ["admin"], roles: [], publish: [], read: [] };
const NEVER = new AbortController().signal;

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => it.close());

const texts = (messages: Message[]) => messages.map(({ text }) => text);
const from = (sender: string, ...payloads: string[]): Sent[] =>
  payloads.map((payload) => ({ from: sender, topic: `sensors/${sender}/t`, payload }));
const put = (body: ConsumerSettings) => it.api.call("PUT /consumers/:name", { name, body });
const read = (query = {}) => it.api.call("GET /consumers/:name/messages", { name, query });
const ack = (cursor: string) => it.api.call("POST /consumers/:name/ack", { name, body: { cursor } });

/** Shares only Redis with the first, as another console or a restarted one does. */
function anotherConsole() {
  const consumers = new Consumers(it.parts.log, it.parts.watch, it.parts.sites);
  return {
    read: ({ limit = 100, waitMs = 0 } = {}, signal = NEVER) =>
      consumers.read(ADMIN, name, limit, waitMs, signal),
    ack: (cursor: string) => consumers.acknowledge(ADMIN, name, cursor),
  };
}

test("a consumer repeats what is not acknowledged, waits for more, and never goes back", async () => {
  await it.store.append(from("a", "1", "2", "3"), Date.now() - 60_000);
  const made = await it.api.call("PUT /consumers/:name", { name, body: { filter: "sensors/#" } });
  expect(made.lagMs).toBeGreaterThanOrEqual(60_000);
  const first = await read({ limit: 2 });
  expect(texts((await read({ limit: 2 })).items)).toEqual(["1", "2"]);
  await ack(first.cursor);
  const second = await read();
  expect(texts(second.items)).toEqual(["3"]);
  await ack(second.cursor);
  await ack(first.cursor);
  expect((await it.api.call("PUT /consumers/:name", { name, body: { filter: "sensors/#" } })).lagMs).toBe(0);

  const waiting = read({ waitMs: 50_000 });
  setTimeout(() => it.store.append(from("b", "4")), 200);
  expect(texts((await waiting).items)).toEqual(["4"]);

  await it.store.trim();
  const { code, cursor = "" } = await problemOf(read());
  expect(code).toBe("cursor_trimmed");
  await ack(cursor);
  await it.store.append([{ from: "a", topic: "other" }]);
  expect((await read()).items).toEqual([]);
  // It has passed the message that was not for it, so this is no gap.
  await it.store.trim();
  expect((await read()).items).toEqual([]);
});

test("acknowledgements at two consoles at once do not undo each other", async () => {
  await put({});
  await it.store.append(from("a", "1", "2"));
  const [first, both] = [await read({ limit: 1 }), await read()];
  await Promise.all([anotherConsole().ack(both.cursor), anotherConsole().ack(first.cursor)]);
  expect((await read()).items).toEqual([]);
});

test("a claim is timed from when it is first seen, and again if it is replaced", () => {
  const timer = new ClaimTimer();
  const claim = (id: string) => [new pb.Consumer.Claim({ id, partition: 3, ackWaitMs: 100 })];
  expect([...timer.observe(claim("first"), 1000)]).toEqual([[3, 1100]]);
  expect([...timer.observe(claim("first"), 1099)]).toEqual([[3, 1100]]);
  expect([...timer.observe(claim("first"), 1100)]).toEqual([]);
  expect([...timer.observe(claim("second"), 1100)]).toEqual([[3, 1200]]);
});

describe("a shared consumer", () => {
  const LONG = { shared: true, ackWaitMs: 3_600_000 };

  test("keeps its kind, and can change its ackWaitMs", async () => {
    expect(await put({ shared: true })).toMatchObject({ shared: true, ackWaitMs: 30_000 });
    await put({ shared: true, ackWaitMs: 500 });
    expect(await put({ shared: true })).toMatchObject({ ackWaitMs: 500 });
    expect(await problemOf(put({}))).toMatchObject({ status: 409, code: "exists" });
    expect(await problemOf(put({ ackWaitMs: 500 }))).toMatchObject({ status: 400, code: "invalid" });
  });

  test("gives each taker other senders, and a sender's next page only after the last is acknowledged", async () => {
    await put(LONG);
    // These three senders are in different partitions.
    await it.store.append([...from("a", "a1", "a2"), ...from("b", "b1"), ...from("d", "d1")]);
    const other = anotherConsole();
    const pages = await Promise.all([read({ limit: 1 }), other.read({ limit: 1 }), read({ limit: 1 })]);
    expect(texts(pages.flatMap(({ items }) => items)).sort()).toEqual(["a1", "b1", "d1"]);
    expect(await read()).toMatchObject({ items: [], more: false });
    for (const { cursor } of pages) await other.ack(cursor);
    expect(texts((await read()).items)).toEqual(["a2"]);
  });

  test("does not let one page take every partition, or a busy partition every turn", async () => {
    await put(LONG);
    await it.store.append([...from("a", "a1", "a2"), ...from("b", "b1", "b2")]);
    const first = await read({ limit: 1 });
    await ack(first.cursor);
    const second = await read();
    expect(second.items.map(({ from }) => from)).toEqual(
      Array(2).fill(first.items[0].from === "a" ? "b" : "a"),
    );
  });

  test.each(["the same", "another"])(
    "wakes a waiting taker on an acknowledgement at %s console",
    async (which) => {
      await put(LONG);
      await it.store.append(from("a", "1", "2"));
      const { cursor } = await read({ limit: 1 });
      // It would wait beyond the test's own limit, so only being woken can end it.
      const waiting = it.parts.consumers.read(ADMIN, name, 100, 3_600_000, NEVER);
      expect((await read()).items).toEqual([]);
      await (which === "another" ? anotherConsole().ack(cursor) : ack(cursor));
      expect(texts((await waiting).items)).toEqual(["2"]);
    },
  );

  test("wakes a waiting taker for a new message, and when it is removed", async () => {
    await put(LONG);
    const wait = () => it.parts.consumers.read(ADMIN, name, 100, 3_600_000, NEVER);
    const first = wait();
    await read();
    await it.store.append(from("a", "1"));
    await ack((await first).cursor);
    const second = wait().catch((error) => error);
    await read();
    await it.api.call("DELETE /consumers/:name", { name });
    expect(await second).toMatchObject({ code: "not_found" });
  });

  test("gives an unacknowledged page to another taker, whom a late acknowledgement does not disturb", async () => {
    await put({ shared: true, ackWaitMs: 100 });
    await it.store.append(from("a", "1", "2", "3"));
    const slow = await read({ limit: 2 });
    await put(LONG);
    const successor = await anotherConsole().read({ limit: 1, waitMs: 3_600_000 });
    expect(texts(successor.items)).toEqual(["1"]);
    expect(await problemOf(ack(slow.cursor))).toMatchObject({ status: 409, code: "conflict" });
    expect((await read()).items).toEqual([]);
    await ack(successor.cursor);
    await ack(successor.cursor);
    expect(texts((await read()).items)).toEqual(["2", "3"]);
  });

  test("takes a late acknowledgement if nobody has taken the page", async () => {
    await put({ shared: true, ackWaitMs: 100 });
    await it.store.append(from("a", "1", "2"));
    const { cursor } = await read({ limit: 1 });
    await sleep(150);
    await ack(cursor);
    expect(texts((await read()).items)).toEqual(["2"]);
  });

  test("keeps a claim when the wall clock steps forward, and ends it when it steps back", async () => {
    onTestFinished(() => void vi.useRealTimers());
    await put(LONG);
    await it.store.append(from("a", "held"));
    await read();
    await put({ shared: true, ackWaitMs: 100 });
    vi.setSystemTime(Date.now() + 86_400_000);
    expect((await read()).items).toEqual([]);
    expect((await anotherConsole().read()).items).toEqual([]);
    await it.store.append(from("b", "lapses"));
    await read();
    vi.setSystemTime(Date.now() - 2 * 86_400_000);
    expect(texts((await read({ waitMs: 55_000 })).items)).toEqual(["lapses"]);
  });

  test("claims nothing for a taker that has hung up", async () => {
    await put(LONG);
    const hangUp = new AbortController();
    const gone = it.parts.consumers.read(ADMIN, name, 100, 3_600_000, hangUp.signal);
    await read();
    hangUp.abort();
    await it.store.append(from("a", "1"));
    expect((await gone).items).toEqual([]);
    expect(texts((await read()).items)).toEqual(["1"]);
  });

  test("is moved by no cursor but its own", async () => {
    await put(LONG);
    await it.store.append(from("a", "1"));
    const earlier = await read();
    await it.api.call("DELETE /consumers/:name", { name });
    await sleep(2);
    await put(LONG);
    const { cursor: plain } = await it.api.call("GET /messages", { query: {} });
    for (const cursor of [earlier.cursor, plain, "", "1.2.3"])
      expect(await problemOf(ack(cursor))).toMatchObject({ status: 400, code: "bad_cursor" });
    expect(texts((await read()).items)).toEqual(["1"]);
  });

  test("goes on after a trim with all that is left, and passes what is not its own", async () => {
    await put({ ...LONG, filter: "sensors/#" });
    await it.store.append(from("a", "lost"));
    await it.store.trim();
    await it.store.append(from("a", "left"));
    const { code, cursor = "" } = await problemOf(read());
    expect(code).toBe("cursor_trimmed");
    await ack(cursor);
    const page = await read();
    expect(texts(page.items)).toEqual(["left"]);
    await ack(page.cursor);

    await it.store.append([{ from: "a", topic: "other" }]);
    await ack((await read()).cursor);
    await it.store.trim();
    expect((await anotherConsole().read()).items).toEqual([]);
  });

  test("goes on past a hole in the log", async () => {
    await put(LONG);
    for (const text of ["1", "2", "3"]) await it.store.append(from("a", text));
    const log = it.parts.log.of(partitionOf("a", PARTITIONS));
    const { timeMs, sequence } = (await log.forward(START, "+", 3))[0].end;
    await it.store.redis.xdel(log.key, `${timeMs}-${sequence}`);
    await ack((await problemOf(read())).cursor ?? "");
    expect(texts((await read()).items)).toEqual(["2", "3"]);
  });

  test("gives takers at three consoles every message once, each sender's in order and to one at a time", async () => {
    const [senders, rounds] = [Array.from({ length: 40 }, (_, index) => `meter-${index}`), 20];
    await put(LONG);
    const handled = new Map(senders.map((sender) => [sender, [] as (string | undefined)[]]));
    const inHand = new Set<string>();
    const done = new AbortController();
    const consoles = [anotherConsole(), anotherConsole(), anotherConsole()];
    const takers = [...consoles, ...consoles].map(async (taker) => {
      let taken = 0;
      while (!done.signal.aborted) {
        const { items, cursor } = await taker.read({ limit: 7, waitMs: 50_000 }, done.signal);
        const own = new Set(items.map(({ from }) => from));
        for (const sender of own) {
          expect(inHand).not.toContain(sender);
          inHand.add(sender);
        }
        await sleep(2);
        for (const { from, text } of items) handled.get(from)?.push(text);
        for (const sender of own) inHand.delete(sender);
        taken += items.length;
        await taker.ack(cursor);
      }
      return taken;
    });
    const expected = Array.from({ length: rounds }, (_, round) => `${round}`);
    for (const text of expected) await it.store.append(senders.flatMap((sender) => from(sender, text)));
    const all = until(() => [...handled.values()].flat().length >= senders.length * rounds, "every message");
    await Promise.race([all, ...takers]).finally(() => done.abort());
    expect(await Promise.all(takers)).not.toContain(0);
    for (const sender of senders) expect(handled.get(sender)).toEqual(expected);
  });
});
