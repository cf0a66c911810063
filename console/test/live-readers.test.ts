// Many streams cost Redis one read, and the console a bounded cache.
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { afterEach, beforeEach, expect, test } from "vitest";
import { until } from "../../e2e/support/system.ts";
import { START } from "../../lib/log/cursor.ts";
import { CACHE_BYTES } from "../../lib/log/entry-cache.ts";
import { startConsole, type TestConsole } from "./fixture.ts";

const MiB = 2 ** 20;
const SENDERS = Array.from({ length: 20 }, (_, index) => `meter-${index}`);

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => it.close());

async function open(path: string): Promise<IncomingMessage> {
  const headers = { authorization: `Bearer ${it.adminToken}` };
  const [response] = await once(
    get(`${it.url}/api/v1/messages/${path}`, { headers, agent: false }),
    "response",
  );
  return response.on("error", () => {});
}

/** Each message's sender, and the round that its payload starts with, as they come. */
function arrivalsOf(response: IncomingMessage): { from: string; round: number }[] {
  const arrivals: { from: string; round: number }[] = [];
  let rest = "";
  response.setEncoding("utf8").on("data", (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const { from, text } = JSON.parse(line.slice("data: ".length));
      arrivals.push({ from, round: Number(text) });
    }
  });
  return arrivals;
}

const redisSent = async () =>
  Number(/total_net_output_bytes:(\d+)/.exec(await it.store.redis.info("stats"))?.[1]);

test("streams share one read, and those that stop reading hold up nobody and miss nothing", async () => {
  const readers = await Promise.all(
    SENDERS.map(async (from) => arrivalsOf(await open(`stream?filter=t/${from}`))),
  );
  const stalled = await Promise.all(SENDERS.map(() => open("stream")));
  const before = await redisSent();
  const [rounds, payloadBytes, startMs] = [150, 20_000, Date.now()];
  for (let round = 0; round < rounds; round++) {
    const payload = `${round}`.padEnd(payloadBytes);
    const messages = SENDERS.map((from) => ({ from, topic: `t/${from}`, payload }));
    // Rounds share milliseconds, as they do under load. Only each sender's own order is then defined.
    await it.store.append(messages, startMs + Math.floor(round / 3));
    if (round % 10 === 9) await until(() => readers.every(({ length }) => length > round), "the readers");
    expect(it.parts.watch.cache.bytes).toBeLessThanOrEqual(CACHE_BYTES);
  }
  const sent = SENDERS.map((from) => Array.from({ length: rounds }, (_, round) => ({ from, round })));
  expect(readers).toEqual(sent);
  const logged = rounds * SENDERS.length * payloadBytes;
  expect(logged).toBeGreaterThan(1.5 * CACHE_BYTES);
  // A wake-up brings an entry too, so one read for all 40 streams can come to twice the log.
  expect((await redisSent()) - before).toBeLessThan(3 * logged);

  const late = arrivalsOf(stalled[0]);
  await until(() => late.length === rounds * SENDERS.length, "the stalled stream to catch up");
  expect(SENDERS.map((sender) => late.filter(({ from }) => from === sender))).toEqual(sent);
});

test("a read of the log stops at a size, however many entries it asks for", async () => {
  for (const bytes of [10, 10, 10, ...Array(20).fill(MiB / 2)])
    await it.store.append([{ from: "a", topic: "t", payload: "x".repeat(bytes) }]);
  const log = it.parts.log.of(it.parts.store.partitionOf("a"));
  expect(await log.forward(START, "+", 512)).toHaveLength(4);
  expect(await log.forward(START, "+", 2)).toHaveLength(2);
  expect(await log.backward("+", "-", 512)).toHaveLength(1);
});

test("the 1,001st stream or export is refused until one is closed", async () => {
  const streams: IncomingMessage[] = [];
  while (streams.length < 1000)
    streams.push(...(await Promise.all(Array.from({ length: 50 }, () => open("stream?from=a")))));
  expect(new Set(streams.map(({ statusCode }) => statusCode))).toEqual(new Set([200]));
  for (const path of ["stream", "export?format=csv"]) expect((await open(path)).statusCode).toBe(503);
  streams[0].destroy();
  await until(async () => (await open("stream")).statusCode === 200, "room for another");
});
