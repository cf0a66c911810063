// Reads by time, where the ids of the log's entries differ from the times of their records.
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { entryId, START } from "../../lib/log/cursor.ts";
import { STATE } from "../../lib/log/partition-log.ts";
import { keys, partitionOf } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import type { MessageQuery } from "../api/index.ts";
import { PARTITIONS, startConsole, type TestConsole } from "./fixture.ts";

const NOON_MS = Date.parse("2026-03-01T12:00:00Z");
const MINUTE_MS = 60_000;
const partition = partitionOf("a", PARTITIONS);

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => it.close());

const timeAt = (minute: number) => new Date(NOON_MS + minute * MINUTE_MS).toISOString();
const append = (minute: number, payload = `${minute}`, from = "a") =>
  it.store.append([{ from, topic: "t", payload }], NOON_MS + minute * MINUTE_MS);

/** The texts of all pages, in the log's order. */
async function read(query: MessageQuery): Promise<(string | undefined)[]> {
  const texts = [];
  for (let [more, cursor]: [boolean, string?] = [true]; more; ) {
    const page = await it.api.call("GET /messages", { query: { ...query, cursor } });
    texts.push(...page.items.map(({ text }) => text));
    ({ more, cursor } = page);
  }
  return query.order === "newest" ? texts.reverse() : texts;
}

describe.each(["oldest", "newest"] as const)("read %s first", (order) => {
  test("any stretch of time is whole, however the clock has stepped", async () => {
    const minute = fc.integer({ min: -90, max: 90 });
    const clocks = fc.sample(fc.record({ from: fc.constantFrom("a", "b"), minute }), {
      seed: 1,
      numRuns: 60,
    });
    const all = clocks.map((sent, index) => ({ ...sent, text: `${sent.from}${index}` }));
    for (const { minute, text, from } of all) await append(minute, text, from);
    const property = fc.asyncProperty(
      minute,
      minute,
      fc.integer({ min: 1, max: 20 }),
      async (a, b, limit) => {
        const [since, until] = [Math.min(a, b), Math.max(a, b)];
        const found = await read({ order, limit, since: timeAt(since), until: timeAt(until) });
        for (const sender of ["a", "b"]) {
          const wanted = all.filter(
            ({ from, minute }) => from === sender && since <= minute && minute < until,
          );
          expect(found.filter((text) => text?.startsWith(sender))).toEqual(wanted.map(({ text }) => text));
        }
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 40 });
  });

  test.each(["damaged", "the largest"])("a skew that is %s has the log read to its end", async (fate) => {
    for (const minute of [60, 0, 1, 61]) await append(minute);
    const { stateKey } = it.parts.log.of(partition);
    const largest = pb.LogSkew.encode({ aheadMs: 2 ** 64 - 2048 }).finish();
    const skew = fate === "damaged" ? "spoilt" : it.store.vault.seal([stateKey, STATE.skew], largest);
    await it.store.redis.hset(stateKey, STATE.skew, skew);
    expect(await read({ order, until: timeAt(1) })).toEqual(["0"]);
  });

  test.each([
    { clock: "never stepped", minutes: [0, 1, 2] },
    { clock: "stepped back", minutes: [0, 30, 1, 2] },
  ])("what lies well after `until` is not opened, with a clock that $clock", async ({ minutes }) => {
    for (const minute of minutes) await append(minute);
    // Opening this entry would count as damage.
    const late = entryId({ ...START, timeMs: NOON_MS + 40 * MINUTE_MS, sequence: minutes.length + 1 });
    const { key, stateKey } = it.parts.log.of(partition);
    await it.store.redis.multi().xadd(key, late, keys.entryField, "spoilt").hdel(stateKey, STATE.head).exec();
    expect(await read({ order, until: timeAt(2) })).toEqual(["0", "1"]);
    expect(it.parts.store.lastDamageMs).toBe(0);
    await read({ order });
    expect(it.parts.store.lastDamageMs).toBeGreaterThan(0);
  });

  test("`since` finds a record that joined an entry begun before that time", async () => {
    await append(-1);
    const records = [0, 2].map((minute) => ({
      ...{ sender: "a", receivedAtMs: NOON_MS + minute * MINUTE_MS },
      content: { topic: "t", payload: Buffer.from(`${minute}`) },
    }));
    await it.store.writer.append([{ partition, timeMs: NOON_MS, records }]);
    await append(3);
    expect(await read({ order, since: timeAt(1) })).toEqual(["2", "3"]);
  });
});

test("an export by time is whole after the clock was set back", async () => {
  for (const minute of [60, 0, 1, 2]) await append(minute);
  const query = { format: "jsonl", since: timeAt(1), until: timeAt(3) } as const;
  const lines = (await (await it.api.fetch("GET /messages/export", { query })).text()).trim().split("\n");
  expect(lines.map((line) => JSON.parse(line).text)).toEqual(["1", "2"]);
});
