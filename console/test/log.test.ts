import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { entryId, START } from "../../lib/log/cursor.ts";
import { STATE } from "../../lib/log/partition-log.ts";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { covers } from "../../proto/ts/topics.ts";
import type { Message, MessageQuery } from "../api/index.ts";
import { PARTITIONS, problemOf, type Sent, startConsole, type TestConsole } from "./fixture.ts";

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => it.close());

const texts = (messages: Message[]) => messages.map(({ text }) => text);
const from = (sender: string, ...payloads: string[]): Sent[] =>
  payloads.map((payload) => ({ from: sender, topic: `sensors/${sender}/t`, payload }));

async function readAll(query: MessageQuery): Promise<Message[]> {
  const page = await it.api.call("GET /messages", { query });
  expect(page.items.length).toBeLessThanOrEqual(query.limit ?? 100);
  return page.more ? [...page.items, ...(await readAll({ ...query, cursor: page.cursor }))] : page.items;
}

test("pages of any size, in either order, hold exactly the messages asked for", async () => {
  const [START_MS, STEP_MS, ROUNDS] = [1_700_000_000_000, 3000, 12];
  const senders = ["a", "b", "c", "ab", "d"];
  const topic = fc
    .array(fc.constantFrom("a", "b", "ab", ""), { minLength: 1, maxLength: 3 })
    .map((levels) => `x/${levels.join("/")}`);
  const round = fc.array(fc.record({ from: fc.constantFrom(...senders), topic }), {
    minLength: 5,
    maxLength: 20,
    size: "max",
  });
  const all: (Sent & { timeMs: number })[] = [];
  for (const [index, sample] of fc.sample(round, { seed: 1, numRuns: ROUNDS }).entries()) {
    const timeMs = START_MS + index * STEP_MS;
    const batch = sample.map((message, place) => ({ ...message, payload: `${index}.${place}`, timeMs }));
    await it.store.append(batch, timeMs);
    all.push(...batch);
  }
  const time = fc.option(
    fc.integer({ min: -1, max: ROUNDS }).map((step) => new Date(START_MS + step * STEP_MS).toISOString()),
    { nil: undefined, freq: 2 },
  );
  const queries = fc.record({
    filter: fc.constantFrom("#", "x/a/#", "+/+/b", "x/ab", "x/+/#", "x//#", "y/#"),
    from: fc.option(fc.constantFrom(...senders), { nil: undefined, freq: 2 }),
    order: fc.constantFrom("oldest" as const, "newest" as const),
    limit: fc.integer({ min: 2, max: 40 }),
    since: time,
    until: time,
  });
  const property = fc.asyncProperty(queries, async (query) => {
    const expected = all.filter(
      ({ from, topic, timeMs }) =>
        covers(query.filter, topic) &&
        from === (query.from ?? from) &&
        !(timeMs < Date.parse(query.since ?? "")) &&
        !(timeMs >= Date.parse(query.until ?? "")),
    );
    const found = await readAll(query);
    if (query.order === "newest") found.reverse();
    expect(found.map(({ receivedAt }) => Date.parse(receivedAt))).toEqual(
      expected.map(({ timeMs }) => timeMs),
    );
    for (const sender of senders) {
      expect(texts(found.filter(({ from }) => from === sender))).toEqual(
        expected.filter(({ from }) => from === sender).map(({ payload }) => payload),
      );
    }
  });
  await fc.assert(property, { seed: 2, numRuns: 80 });
});

test("naming the sender reads that partition's log alone", async () => {
  await it.store.append([...from("a", "1"), ...from("b", "2")]);
  await it.store.redis.set(keyOf(keys.log, partitionOf("b", PARTITIONS)), "any read of this fails");
  expect(texts(await readAll({ from: "a" }))).toEqual(["1"]);
});

test("a trimmed cursor is an error that says where to go on, and one that missed nothing is not", async () => {
  await it.store.append(from("a", "1", "2"));
  const partway = await it.api.call("GET /messages", { query: { limit: 1 } });
  const done = await it.api.call("GET /messages", { query: {} });
  await it.store.trim();
  const problem = await problemOf(it.api.call("GET /messages", { query: { cursor: partway.cursor } }));
  expect(problem).toMatchObject({ status: 410, code: "cursor_trimmed" });
  await it.store.append(from("a", "3"));
  for (const cursor of [problem.cursor, done.cursor, undefined])
    expect(texts(await readAll({ cursor }))).toEqual(["3"]);
});

test("an entry removed from the middle is a gap, and a forged one is counted and never shown", async () => {
  const { redis } = it.store;
  const log = it.parts.log.of(partitionOf("a", PARTITIONS));
  const { cursor } = await it.api.call("GET /messages", { query: {} });
  for (const text of ["1", "2", "3", "4", "5"]) await it.store.append(from("a", text));
  const entries = await log.forward(START, "+", 5);
  await redis.del(log.key);
  for (const [index, { end, sealed }] of entries.entries()) {
    if (index !== 3) await redis.xadd(log.key, entryId(end), "v", index === 1 ? entries[0].sealed : sealed);
  }
  const beforeGap = await it.api.call("GET /messages", { query: { cursor } });
  expect([texts(beforeGap.items), beforeGap.more]).toEqual([["1", "3"], true]);
  const problem = await problemOf(readAll({ cursor: beforeGap.cursor }));
  expect(problem.code).toBe("cursor_trimmed");
  expect(texts(await readAll({ cursor: problem.cursor }))).toEqual(["5"]);
  expect(texts(await readAll({}))).toEqual(["1", "3", "5"]);
  expect((await it.api.call("GET /stats")).faults.map(({ code }) => code)).toContain("damaged_values");
});

test.each(["damaged", "lost"])("a log whose stored head is %s is still read to its end", async (fate) => {
  const { stateKey } = it.parts.log.of(partitionOf("a", PARTITIONS));
  const { redis } = it.store;
  for (const text of ["1", "2"]) await it.store.append(from("a", text));
  await (fate === "lost" ? redis.hdel(stateKey, STATE.head) : redis.hset(stateKey, STATE.head, "spoilt"));
  expect(texts(await readAll({}))).toEqual(["1", "2"]);
  expect(texts(await readAll({ order: "newest" }))).toEqual(["2", "1"]);
});

test.each(["oldest", "newest"] as const)("times before 1970 are read %s first", async (order) => {
  await it.store.append(from("a", "1"));
  expect(texts(await readAll({ order, since: "1969-01-01" }))).toEqual(["1"]);
  expect(await readAll({ order, until: "1969-01-01" })).toEqual([]);
});

test("a stream gives what comes, resumes from its last event's id, and ends with its token", async () => {
  await it.store.append(from("a", "before"));
  const reader = await it.apiFor({ name: "reader", scopes: ["read"] });
  const stream = reader.follow({ filter: "sensors/#" });
  await stream.next();
  await it.store.append(from("b", "one\ntwo", "three"));
  const { items, cursor } = (await stream.next()).value;
  expect(texts(items)).toEqual(["one\ntwo", "three"]);

  await it.store.append(from("c", "missed"));
  const headers = { authorization: `Bearer ${it.adminToken}`, "last-event-id": cursor };
  const resumed = await fetch(`${it.url}/api/v1/messages/stream`, { headers });
  let events = "";
  for await (const chunk of resumed.body) {
    events += Buffer.from(chunk);
    if (events.includes("data: ")) break;
  }
  expect(events.match(/"text":"[^"]*"/g)).toEqual(['"text":"missed"']);

  await it.api.call("DELETE /tokens/:name", { name: "reader" });
  const drain = async () => {
    while (!(await stream.next()).done);
  };
  expect(await problemOf(drain())).toMatchObject({ status: 401 });
});

test("exports keep every byte, and a spreadsheet runs none of it", async () => {
  const payloads = ["=1+1", "@SUM(A1)", " +cmd", "-2+3", "'quoted", "-21.5", 'say "hi",\r\nthen é'];
  await it.store.append([
    ...from("a", ...payloads),
    {
      from: "a",
      topic: "=topic",
      payload: Uint8Array.of(0xfb, 0),
      content: { capturedAtMs: 2 ** 53 - 1, headers: [{ name: "__proto__", value: "x" }] },
    },
  ]);
  const download = async (format: "csv" | "jsonl") =>
    (await it.api.fetch("GET /messages/export", { query: { format } })).text();
  const rows = parse<Record<string, string>>(await download("csv"), { columns: true });
  expect(rows.map(({ text }) => text)).toEqual([
    ...payloads.map((text, index) => (index < 5 ? `'${text}` : text)),
    "",
  ]);
  expect(rows.at(-1)).toMatchObject({
    topic: "'=topic",
    base64: "'+wA=",
    headers: '{"__proto__":"x"}',
    time: "9999-12-31T00:00:00.000Z",
  });
  const lines = (await download("jsonl"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines).toEqual(await readAll({}));
  expect(texts(lines)).toEqual([...payloads, undefined]);
});

test.each([
  [{ filter: "a/#/b" }, "# must be the last level"],
  [{ since: "yesterday" }, "give a time with its zone"],
  [{ since: "2031-02-30" }, "give a time with its zone"],
  [{ until: "2031-03-04T08:30:00" }, "give a time with its zone"],
  [{ cursor: "nonsense" }, "not a cursor"],
  [{ limit: 10_001 }, '"limit" in the query must be <= 10000'],
  [{ topic: "a" }, 'unknown field "topic"'],
])("the query %j is refused with its cause", async (query, cause) => {
  expect(await problemOf(readAll(query))).toMatchObject({
    status: 400,
    detail: expect.stringContaining(cause),
  });
});

test("time cuts a long answer into pages, and never a short one", async () => {
  const numbers = Array.from({ length: 80 }, (_, index) => `${index}`);
  for (const text of numbers.slice(0, 20)) await it.store.append(from("short", text));
  for (const text of numbers) await it.store.append(from("long", text));
  // A second passes whenever the console looks at its clock.
  let nowMs = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => {
    nowMs += 1000;
    return nowMs;
  });
  onTestFinished(() => clock.mockRestore());

  const short = await it.api.call("GET /messages", { query: { from: "short" } });
  expect([texts(short.items), short.more]).toEqual([numbers.slice(0, 20), false]);
  expect((await it.api.call("GET /messages", { query: { from: "long" } })).more).toBe(true);
  expect(texts(await readAll({ from: "long" }))).toEqual(numbers);
});
