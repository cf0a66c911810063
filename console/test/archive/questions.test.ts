import { describe, expect, test } from "vitest";
import { Random } from "../../../e2e/faults/random.ts";
import { MOST_TOPICS } from "../../../lib/archive/intake.ts";
import { readUsage } from "../../../lib/archive/usage.ts";
import { DAY_MS, HOUR_MS, parseDurationMs } from "../../../lib/service/duration.ts";
import { problemOf, startConsole } from "../fixture.ts";
import { iso, KINDS, readAll, useArchive } from "./fixture.ts";

const T0 = Date.UTC(2026, 0, 1);
const at = (from: string, capturedAtMs: number, value: unknown, topic = `sensors/${from}/t`) => ({
  from,
  topic,
  payload: JSON.stringify(value),
  content: { capturedAtMs },
});

describe.each(KINDS)("in %s", (kind) => {
  const start = useArchive(kind);

  test("a series is what adding up the readings gives, wherever they are kept and however late they came", async () => {
    const system = await start();
    const random = new Random(2);
    const readings = [];
    for (let round = 0; round < 16; round++) {
      const messages = Array.from({ length: 100 }, () => {
        const from = random.pick(["d1", "d2", "d3"]);
        const ms = T0 + 60_000 * Math.floor(random.between(0, 3 * 1440));
        const [celsius, open] = [Math.round(random.between(-99, 99)) / 4, random.pick([true, false])];
        readings.push(
          { from, ms, field: "air.celsius", value: celsius },
          { from, ms, field: "open", value: +open },
        );
        return at(from, ms, { air: { celsius }, open, note: "ok" });
      });
      await system.store.append(messages, T0 + 4 * DAY_MS + round);
      if (round % 4 !== 3) await system.take();
      if (round % 4 === 1) await system.store.trim();
      if (round % 3 === 2) await system.merge(round % 2 === 0);

      for (const every of ["7m", "1h", "90m", "6h", "1d"]) {
        const edge = () =>
          T0 + random.pick([HOUR_MS, 1000]) * Math.floor(random.between(0, 72)) * random.pick([1, 977]);
        const [sinceMs, untilMs] = [edge(), edge()].map((ms) => T0 + ((ms - T0) % (3 * DAY_MS))).sort();
        const [only, field] = [random.pick(["+", "d2"]), random.pick([undefined, "open"])];
        const stepMs = parseDurationMs(every);
        const groups = new Map();
        for (const it of readings.toSorted((a, b) => a.ms - b.ms)) {
          if (
            it.ms < sinceMs ||
            it.ms >= untilMs ||
            (field ?? it.field) !== it.field ||
            !["+", it.from].includes(only)
          )
            continue;
          const key = [`sensors/${it.from}/t`, it.field, iso(it.ms - (it.ms % stepMs))].join(" ");
          groups.set(key, [...(groups.get(key) ?? []), it.value]);
        }
        const rows = [...groups.keys()].sort().map((key) => {
          const [[topic, field, time], values] = [key.split(" "), groups.get(key)];
          const mean = values.reduce((sum, value) => sum + value) / values.length;
          const [min, max, last] = [Math.min(...values), Math.max(...values), values.at(-1)];
          return { topic, field, time, count: values.length, min, max, mean, last };
        });
        const query = { filter: `sensors/${only}/t`, field, every, since: iso(sinceMs), until: iso(untilMs) };
        expect((await system.api.call("GET /series", { query })).items).toEqual(
          JSON.parse(JSON.stringify(rows)),
        );
      }
    }
  });

  test("a clock that says 1970 or 2099 is named, and spoils neither the range nor the latest value", async () => {
    const system = await start();
    const { api, store } = system;
    const nowMs = Date.now();
    const far = Date.UTC(2099, 0, 1);
    await store.append(
      [at("good", nowMs - HOUR_MS, 1), at("good", nowMs - 1, 2), at("early", 5000, 3), at("late", far, 4)],
      nowMs,
    );
    for (const step of [async () => {}, system.take, () => system.merge(true)]) {
      await step();
      const series = await api.call("GET /series", { query: {} });
      expect(series.items.map(({ last }) => last)).toEqual([1, 2]);
      expect(series.everyMs).toBe(10_000);
      expect(series.wrongClocks).toEqual([
        { topic: "sensors/early/t", from: "early", time: iso(5000), receivedAt: iso(nowMs) },
        { topic: "sensors/late/t", from: "late", time: iso(far), receivedAt: iso(nowMs) },
      ]);
      const asked = await api.call("GET /series", {
        query: { since: "1970-01-01", until: "1970-01-02", every: "1h" },
      });
      expect(asked.items).toMatchObject([{ topic: "sensors/early/t", time: iso(0), last: 3 }]);
      const { items } = await api.call("GET /latest", { query: {} });
      expect(items.map(({ text, wrongClock }) => [text, wrongClock])).toEqual([
        ["3", true],
        ["2", undefined],
        ["4", true],
      ]);
      for (const { ageMs } of items) expect(ageMs).toBeLessThanOrEqual(Date.now() - nowMs + 1);
    }
    await store.append([at("late", nowMs + 1, 5)], nowMs + 1);
    expect((await api.call("GET /latest", { query: { filter: "sensors/late/#" } })).items).toMatchObject([
      { text: "5" },
    ]);
  });

  test("latest gives each topic once, in order and in pages, by capture time, from any sender", async () => {
    const system = await start();
    const { api, store } = system;
    const names = Array.from({ length: 50 }, (_, n) => `d${n}`);
    await store.append(
      names.slice(0, 40).map((name) => at(name, T0, "archived")),
      T0,
    );
    await store.append(
      [at("$console", T0 + 1, "corrected", "sensors/d3/t"), at("d4", T0 - 1, "backlog")],
      T0 + 1,
    );
    await store.append([{ from: "d5", topic: "sensors/d5/t", content: { retain: true } }], T0 + 2);
    await system.take();
    await store.append(
      [at("d6", T0 - 1, "backlog"), ...names.slice(30).map((name) => at(name, T0 + 3, "new"))],
      T0 + 3,
    );
    const expected = names
      .map((name, n) => [
        `sensors/${name}/t`,
        JSON.stringify(n === 3 ? "corrected" : n >= 30 ? "new" : "archived"),
      ])
      .sort(([a], [b]) => (a < b ? -1 : 1));
    for (const limit of [1, 7, 50, 1000]) {
      const found = [];
      for (let cursor: string | undefined, more = true; more; more = cursor !== undefined) {
        const page = await api.call("GET /latest", { query: { filter: "sensors/+/t", limit, cursor } });
        found.push(...page.items.map(({ topic, text }) => [topic, text]));
        cursor = page.cursor;
      }
      expect(found).toEqual(expected);
      await system.take();
    }
    expect((await api.call("GET /latest", { query: { from: "d3" } })).items).toMatchObject([
      { text: '"archived"' },
    ]);
  });

  test("a large latest message is stored once, and found in its chunk", async () => {
    const system = await start();
    const frame = (letter: string) => at("cam", T0, letter.repeat(50_000));
    await system.store.append([frame("a"), frame("b")], T0);
    await system.take();
    await system.store.append([at("cam", T0, 1, "sensors/cam/z")], T0 + 1);
    await system.take();
    await system.merge(true);
    const { items } = await system.api.call("GET /latest", { query: {} });
    expect(items.map(({ text }) => text)).toEqual([frame("b").payload, "1"]);
    const [[bytes]] = await system.archive.read(({ session }) =>
      session.query("SELECT SUM(length(sealed)) FROM @latest"),
    );
    expect(bytes).toBeLessThan(500);
  });

  test("a day with many fields takes further rows, which are added up", async () => {
    const system = await start();
    const wide = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`f${n}`, n]));
    for (const hour of [0, 1, 2, 3, 0]) {
      await system.store.append([at("d1", T0 + hour * HOUR_MS, wide)], T0);
      await system.take();
      await system.merge(true);
    }
    const cells = await system.archive.read(({ session }) =>
      session.query("SELECT cells FROM @hours ORDER BY id"),
    );
    expect(cells).toEqual([[600], [400]]);
    const { items } = await system.api.call("GET /series", { query: { field: "f7", every: "1h" } });
    expect(items.map(({ count }) => count)).toEqual([2, 1, 1, 1]);
  });

  test("a confined token gets only its own site's readings, and none from before a name was reused", async () => {
    const system = await start();
    const { api, store } = system;
    const beforeMs = Date.now() - 3 * HOUR_MS;
    await store.append([at("ours", beforeMs, 666), at("ours", beforeMs, 666, "sensors/ours/old")], beforeMs);
    for (const [name, site] of [
      ["ours", "leeds"],
      ["theirs", "york"],
    ])
      await api.call("POST /clients", { body: { name, attributes: { site } } });
    await store.append([at("ours", Date.now(), 1), at("theirs", Date.now(), 666), at("theirs", 0, 666)]);
    const confined = await system.apiFor({
      name: "leeds",
      scopes: ["read"],
      read: ["#"],
      where: { site: "leeds" },
    });
    for (const step of [async () => {}, system.take, () => system.merge(true)]) {
      await step();
      for (const every of ["1m", "1h", "30d"]) {
        const { items, wrongClocks } = await confined.call("GET /series", { query: { every } });
        expect([items.map(({ count, max }) => [count, max]), wrongClocks]).toEqual([[[1, 1]], []]);
      }
      expect((await confined.call("GET /latest", { query: { limit: 1 } })).items).toMatchObject([
        { text: "1" },
      ]);
    }
  });

  test("past a client's share of topics, messages are still archived and found", async () => {
    const system = await start();
    const count = MOST_TOPICS.perClient + 2;
    const topicOf = (n: number) => `sensors/chatty/${`${n}`.padStart(5, "0")}`;
    await system.store.append(
      Array.from({ length: count }, (_, n) => at("chatty", T0, n, topicOf(n))),
      T0,
    );
    await system.store.append([at("other", T0, 1)], T0);
    await system.take();
    await system.store.trim();
    expect(await readAll(system.api, { filter: topicOf(count - 1) })).toMatchObject([
      { text: `${count - 1}` },
    ]);
    expect((await readUsage(system.archive, T0)).unlisted).toEqual(["chatty"]);
    const problem = await problemOf(system.api.call("GET /series", { query: {} }));
    expect(problem).toMatchObject({ code: "too_many", detail: expect.stringContaining("10,000 topics") });
  });
});

test("a question that cannot be answered is refused with its cause", async () => {
  const plain = await startConsole();
  try {
    const refusal = async (query) => (await problemOf(plain.api.call("GET /series", { query }))).detail;
    expect(await refusal({ every: "often" })).toContain('"every" is "often"');
    expect(await refusal({ since: "2026-02-01", until: "2026-01-01" })).toContain(
      '"until" is before "since"',
    );
    expect(await refusal({ since: "2025-01-01", until: "2026-01-01", every: "1s" })).toContain(
      "100,000 steps",
    );
    expect(await refusal({ filter: "$events/#" })).toContain("holds no readings");
    expect(await problemOf(plain.api.call("GET /latest", { query: {} }))).toMatchObject({
      status: 409,
      code: "no_archive",
    });
  } finally {
    await plain.close();
  }
});
