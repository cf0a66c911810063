import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pb } from "../../proto/ts/server.ts";
import type { Message } from "../api/index.ts";
import { Courier, MOST_SUSPECTS, OUTAGE_PATIENCE_MS } from "../src/sinks/courier.ts";
import { Rejected, type SinkType } from "../src/sinks/destination.ts";

const isBad = ({ text }: Message) => text.startsWith("bad");
const named = (kinds: boolean[]) => kinds.map((bad, index) => `${bad ? "bad" : "ok"}${index}`);
const run = (bad: boolean, length: number) => Array<boolean>(length).fill(bad);

/** A webhook (`empty`), a table (`repeat`) or a broker (`none`), and what a follower does around a courier. */
function scene(probe: SinkType["probe"], { refusesEmpty = false, wants = (_: Message) => true } = {}) {
  let [nowMs, number] = [0, 0];
  const courier = new Courier(probe, wants, () => nowMs);
  const it = {
    courier,
    taken: [] as string[],
    dead: [] as string[],
    log: [] as string[],
    sends: 0,
    /** While it holds for a request, that request is refused as a bad one would be. */
    down: (): boolean => false,
    /** Likewise, but it fails as a connection does. */
    cut: (): boolean => false,
    firstTaken: () => [...new Set(it.taken)],

    async send(messages: Message[]) {
      it.sends++;
      if (it.cut()) throw new Error("cut");
      const down = it.down();
      const refused = messages.filter((message) => down || isBad(message));
      if (probe !== "none" && (down || refused.length > 0 || (refusesEmpty && messages.length === 0)))
        throw new Rejected("no");
      it.taken.push(...messages.filter((message) => !refused.includes(message)).map(({ text }) => text));
      return new Map(refused.map((message) => [message, new Rejected("no")]));
    },

    /** Each round is one backoff later. Gives the last refusal. */
    async rounds(count: number, pageSize = 200) {
      let refusal: string | undefined;
      for (let round = 0; round < count; round++, nowMs += 8000) {
        for (let retry = true; retry || (courier.wantsMore && it.log.length > 0); retry = false) {
          const page = courier.wantsMore ? it.log.splice(0, pageSize) : [];
          const content = (text: string) => ({ topic: "t", payload: Buffer.from(text) });
          courier.add(
            page.map((text) => new pb.Record({ sender: "a", number: ++number, content: content(text) })),
          );
          refusal = await courier.deliver(it.send, retry).catch(() => "cut");
          it.dead.push(...courier.dead.splice(0).map(({ message }) => message.text));
        }
      }
      return refusal;
    },
  };
  return it;
}

describe.each([
  ["a webhook", "empty", false],
  ["a webhook that refuses empty batches", "empty", true],
  ["a table", "repeat", false],
  ["a broker", "none", false],
] as const)("%s", (_name, probe, refusesEmpty) => {
  test("gets all but the bad messages, in order, wherever they are and however often the link is cut", async () => {
    const runs = fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 50 })), { maxLength: 6 });
    const cuts = fc.uniqueArray(fc.integer({ min: 1, max: 150 }), { maxLength: 10 });
    const property = fc.asyncProperty(
      runs,
      fc.integer({ min: 1, max: 60 }),
      cuts,
      async (runs, pageSize, cuts) => {
        const it = scene(probe, { refusesEmpty });
        const all = named([...runs.flatMap(([bad, length]) => run(bad, length)), false]);
        it.log = [...all];
        it.cut = () => cuts.includes(it.sends);
        expect(await it.rounds(40, pageSize)).toBeUndefined();
        expect(it.firstTaken()).toEqual(all.filter((text) => text.startsWith("ok")));
        expect(it.dead).toEqual(all.filter((text) => text.startsWith("bad")));
        expect([it.courier.sent, it.courier.unsettled]).toEqual([it.firstTaken().length, 0]);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 150 });
  });

  test.each([0, 5])("that refuses everything after %i messages has nothing set aside", async (before) => {
    const it = scene(probe, { refusesEmpty });
    const all = named(run(false, 3000));
    it.log = all.slice(0, before);
    await it.rounds(1);
    [it.log, it.down] = [all.slice(before), () => true];
    expect(await it.rounds(200)).toBe("no");
    expect(it.dead).toEqual([]);
    expect(it.courier.unsettled).toBe(all.length - before - it.log.length);
    it.down = () => false;
    await it.rounds(1);
    expect([it.taken, it.dead]).toEqual([all, []]);
  });

  test("gets past a long run of bad messages", async () => {
    const it = scene(probe, { refusesEmpty });
    it.log = named([false, ...run(true, 2500), false]);
    await it.rounds(3);
    expect([it.firstTaken(), it.dead.length]).toEqual([["ok0", "ok2501"], 2500]);
  });
});

test.each(["empty", "repeat"] as const)(
  "with the probe %s, a short outage reorders nothing, whenever it ends",
  async (probe) => {
    for (let length = 1; length < 20; length++) {
      const it = scene(probe);
      const all = named(run(false, 50));
      it.log = all.slice(0, 1);
      await it.rounds(1);
      [it.log, it.down] = [all.slice(1), () => it.sends <= 1 + length];
      await it.rounds(Math.floor(OUTAGE_PATIENCE_MS / 8000));
      it.down = () => false;
      await it.rounds(1);
      expect([it.firstTaken(), it.dead], `${length} requests`).toEqual([all, []]);
    }
  },
);

test("a webhook gets no repeats for the sake of a few bad messages, and the last is set aside at once", async () => {
  const it = scene("empty");
  it.log = named([true, false, true, true, false, false, true]);
  expect(await it.rounds(1)).toBeUndefined();
  expect([it.taken, it.dead]).toEqual([
    ["ok1", "ok4", "ok5"],
    ["bad0", "bad2", "bad3", "bad6"],
  ]);
});

test("a new webhook that takes only empty batches has nothing set aside", async () => {
  const it = scene("empty");
  it.log = named(run(true, 100));
  expect([await it.rounds(20), it.dead]).toEqual(["no", []]);
});

test("one bad message in a batch costs a few requests, and not one for each message", async () => {
  const it = scene("repeat");
  it.log = named([...run(false, 700), true, ...run(false, 1299)]);
  await it.rounds(1, 2000);
  expect(it.dead).toEqual(["bad700"]);
  expect(it.sends).toBeLessThan(50);
});

test.each(["empty", "repeat"] as const)(
  "passing the probe %s and nothing new costs few dead letters, and bounded memory",
  async (probe) => {
    const it = scene(probe);
    it.log = named([false, ...run(true, MOST_SUSPECTS.messages + 1000)]);
    expect(await it.rounds(3)).toBe("no");
    expect(it.dead).toHaveLength(10);
    expect(it.courier.unsettled).toBeLessThanOrEqual(MOST_SUSPECTS.messages + 200);
  },
);

test("a webhook that crashes on an empty batch still has its bad message set aside", async () => {
  const it = scene("empty");
  const { send } = it;
  it.send = (messages) => (messages.length > 0 ? send(messages) : Promise.reject(new Error("500")));
  it.log = named([false, true]);
  expect([await it.rounds(1), it.dead]).toEqual([undefined, ["bad1"]]);
});

test("a broker is sent no repeat, and a lone refusal is given up only after a while", async () => {
  const it = scene("none");
  for (const text of ["ok", "bad"]) {
    it.log = [text];
    await it.rounds(2);
  }
  expect(it.dead).toEqual([]);
  expect([await it.rounds(4), it.dead, it.taken]).toEqual([undefined, ["bad"], ["ok"]]);
  it.log = ["bad again"];
  expect([await it.rounds(20), it.dead]).toEqual(["no", ["bad"]]);
});

test("a message that expires while it waits is no evidence that the destination works", async () => {
  let expired = false;
  const it = scene("none", { wants: ({ text }) => !(expired && text.includes("brief")) });
  [it.log, it.down] = [["brief 1", "ok", "brief 2", "ok too"], () => true];
  await it.rounds(1);
  expired = true;
  expect([await it.rounds(20), it.dead, it.courier.sent]).toEqual(["no", [], 0]);
  it.down = () => false;
  await it.rounds(1);
  expect([it.taken, it.courier.unsettled]).toEqual([["ok", "ok too"], 0]);
});
