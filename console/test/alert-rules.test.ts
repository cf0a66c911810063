// The alerts' state machine and its clock, with no I/O.
import { describe, expect, test } from "vitest";
import { pb } from "../../proto/ts/server.ts";
import { LIMITS } from "../api/limits.ts";
import { Hearing } from "../src/alerts/hearing.ts";
import { Tracker } from "../src/alerts/tracker.ts";
import type { Watch } from "../src/alerts/watches.ts";

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const START = Date.UTC(2026, 2, 3);
const WARM = { filter: "s/#", field: "c", threshold: -15 };
const QUIET = { filter: "s/#", silentMs: 5 * MINUTE };

const numbersIn = (payload: Uint8Array) => new Map<string, number>(Object.entries(JSON.parse(`${payload}`)));

/** Times count from START, and the listening clock keeps step with the wall's. */
function track(alert: pb.Alert.$Properties, stored: Iterable<Watch> = []) {
  const tracker = new Tracker(new pb.Alert({ changedAtMs: START, ...alert }), stored, numbersIn);
  tracker.endOutdated();
  return {
    tracker,
    send(at: number, c?: number, more: Record<string, string | number> = {}) {
      const { sender = "a", topic = "s/a", ageMs = 0, readAt = at, apiToken = "" } = more;
      const capturedAtMs = more.capturedAtMs ?? START + at - ageMs;
      const content = { topic, capturedAtMs, payload: Buffer.from(JSON.stringify({ c })) };
      const record = new pb.Record({ sender, apiToken, receivedAtMs: START + at, ageMs, content });
      tracker.read(record, { wallMs: START + readAt, clockMs: readAt });
    },
    wait: (until: number, resumedMs = 0, gone = false) => [
      ...tracker.sweep({ confirmedMs: until, resumedMs }, START + until, () => gone),
    ],
    said: () =>
      tracker.watches
        .take()
        .notices.map(
          (it) => `${it.state} ${it.topic} ${it.reason ?? it.value} ${(it.sinceMs - START) / MINUTE}`,
        ),
  };
}

describe("a threshold", () => {
  test("is raised once and cleared once, and a reading that changes nothing is not stored", () => {
    const { send, said, tracker } = track(WARM);
    for (const c of [-20, -15, undefined]) send(0, c);
    expect(tracker.watches.unstored).toBe(0);
    send(MINUTE, -10);
    expect(said()).toEqual(["raised s/a -10 1"]);
    for (const c of [-9, undefined]) send(2 * MINUTE, c);
    expect(tracker.watches.unstored).toBe(0);
    for (const c of [-18, -19]) send(3 * MINUTE, c);
    expect([said(), tracker.watches.size]).toEqual([["cleared s/a -18 1"], 0]);
  });

  test("can be a floor, and zero", () => {
    const { send, said } = track({ ...WARM, below: true, threshold: 0 });
    for (const c of [1, 0, -1, 0]) send(0, c);
    expect(said()).toEqual(["raised s/a -1 0", "cleared s/a 0 0"]);
  });

  test("must hold for its time without a break", () => {
    const { send, said } = track({ ...WARM, forMs: 10 * MINUTE });
    for (const [minute, c] of [
      [0, -10],
      [9, -20],
      [10, -10],
      [19, -9],
    ])
      send(minute * MINUTE, c);
    expect(said()).toEqual([]);
    send(20 * MINUTE, -8);
    expect(said()).toEqual(["raised s/a -8 10"]);
  });

  test("is raised by time alone, but not until devices are back after an outage", () => {
    const { send, wait, said } = track({ ...WARM, forMs: 10 * MINUTE });
    send(0, -10);
    wait(10 * MINUTE - 1);
    wait(10 * MINUTE, Number.POSITIVE_INFINITY);
    expect(said()).toEqual([]);
    for (const minute of [10, 11]) wait(minute * MINUTE);
    expect(said()).toEqual(["raised s/a -10 0"]);
  });

  test("is put off by half a minute at most, however many outages there are", () => {
    const { send, wait, said } = track({ ...WARM, forMs: 10 * MINUTE });
    send(0, -10);
    wait(10.5 * MINUTE, Number.POSITIVE_INFINITY);
    expect(said()).toEqual(["raised s/a -10 0"]);
  });

  test("is kept apart for each topic and each sender", () => {
    const { send, said } = track(WARM);
    for (const at of [0, SECOND]) {
      send(at, -10);
      send(at, -20, { topic: "s/other" });
      send(at, -20, { sender: "b" });
    }
    expect(said()).toEqual(["raised s/a -10 0"]);
  });

  test.each([
    ["its outbox", (ago: number) => ({ ageMs: ago, capturedAtMs: 0 })],
    ["its capture time", (ago: number) => ({ capturedAtMs: START - ago })],
  ])("is not raised by a backlog that is old by %s", (_, old) => {
    const { send, wait, said } = track(WARM);
    for (let row = 0; row < 200; row++) send(row * SECOND, row % 2 ? -10 : -20, old((300 - row) * MINUTE));
    wait(HOUR);
    expect(said()).toEqual([]);
  });

  test("is cleared by a backlog only if that is newer than what raised it", () => {
    const { send, said } = track(WARM);
    send(0, -10);
    send(HOUR, -20, { ageMs: 2 * HOUR });
    expect(said()).toEqual(["raised s/a -10 0"]);
    send(HOUR, -21, { ageMs: HOUR / 2 });
    expect(said()).toEqual(["cleared s/a -21 0"]);
  });

  test.each([0, Date.UTC(2000, 0, 2), Date.UTC(2099, 0, 1)])(
    "is raised though the clock says %i",
    (capturedAtMs) => {
      const { send, said } = track(WARM);
      send(MINUTE, -10, { capturedAtMs });
      expect(said()).toEqual(["raised s/a -10 1"]);
    },
  );

  test("is raised by a device whose clock is an hour slow, once that shows", () => {
    const { send, said } = track(WARM);
    for (const at of [0, MINUTE / 2, MINUTE]) send(at, -10, { capturedAtMs: START + at - HOUR });
    expect(said()).toEqual(["raised s/a -10 1"]);
  });

  test("misses the first change of a sensor whose clock is an hour slow, as the docs say, and not the next", () => {
    const { send, said } = track(WARM);
    for (const at of [0, HOUR]) send(at, -10, { capturedAtMs: START + at - HOUR });
    expect(said()).toEqual(["raised s/a -10 60"]);
  });

  test("does not forget a slow clock because another device has many", () => {
    const { send, said } = track(WARM);
    const capturedAtMs = START - HOUR;
    send(0, -20, { capturedAtMs });
    for (let topic = 0; topic <= LIMITS.alertWatches; topic++)
      send(0, -20, { sender: "b", topic: `s/${topic}`, capturedAtMs });
    send(HOUR, -10, { capturedAtMs: START });
    expect(said()).toEqual(["raised s/a -10 60"]);
  });

  test("that is read late is reported only if it still holds", () => {
    const { send, wait, said } = track(WARM);
    for (const [minute, c] of [
      [1, -10],
      [2, -20],
      [3, -11],
    ])
      send(minute * MINUTE, c, { readAt: HOUR });
    expect(said()).toEqual([]);
    wait(HOUR);
    expect(said()).toEqual(["raised s/a -11 3"]);
  });

  test.each([
    [{ threshold: -12, forMs: HOUR }, []],
    [{ threshold: -5 }, ["cleared s/a alert_changed 1"]],
    [{ field: "other" }, ["cleared s/a alert_changed 1"]],
    [{ filter: "t/#" }, ["cleared s/a alert_changed 1"]],
    [{ silentMs: HOUR }, ["cleared s/a alert_changed 1"]],
  ])("that is open and edited to %j says %j", (edit, expected) => {
    const before = track(WARM);
    before.send(MINUTE, -10);
    const after = track({ ...WARM, ...edit, changedAtMs: START + 2 * MINUTE }, before.tracker.watches.all());
    // The recent log is read again.
    after.send(0, -20, { readAt: 2 * MINUTE });
    expect(after.said()).toEqual(expected);
  });

  test("that a backup caught twice keeps the later, and leaves neither open for good", () => {
    const before = track(WARM);
    before.send(0, -10);
    const [older] = before.tracker.watches.all();
    for (const c of [-20, -9]) before.send(MINUTE, c);
    const after = track(WARM, [...before.tracker.watches.all(), older]);
    expect(after.tracker.watches.take().ended).toEqual([older]);
    after.send(2 * MINUTE, -20);
    expect(after.said()).toEqual(["cleared s/a -20 1"]);
  });

  test("lets no sender take the others' room", () => {
    const { send, tracker, said } = track(WARM);
    for (let topic = 0; topic <= LIMITS.alertTopicsPerSender; topic++) send(0, 0, { topic: `s/${topic}` });
    expect([said().length, tracker.watches.refused]).toEqual([LIMITS.alertTopicsPerSender, 1]);
    send(0, 0, { sender: "b" });
    expect(said()).toEqual(["raised s/a 0 0"]);
  });

  test("lets no token take another's room, nor all of them the devices', also after a restart", () => {
    const before = track(WARM);
    const fill = ({ send }, apiToken: string) => {
      for (let topic = 0; topic <= LIMITS.alertTopicsPerToken; topic++)
        send(0, 0, { sender: "$console", apiToken, topic: `s/${apiToken}/${topic}` });
    };
    fill(before, "t0");
    const after = track(WARM, before.tracker.watches.all());
    const raised = ["t0", "t1", "t2", "t3", "t4", "t5"].map((token) => {
      fill(after, token);
      return after.said().length;
    });
    expect(raised).toEqual([0, 20_000, 20_000, 20_000, 20_000, 0]);
    after.send(0, 0);
    expect(after.said()).toEqual(["raised s/a 0 0"]);
  });
});

describe("silence", () => {
  test.each([
    ["s/#", []],
    ["+/a", []],
    ["s/a", ["raised s/a null 0"]],
  ])("of $console under %s says %j", (filter, expected) => {
    const { send, wait, said } = track({ ...QUIET, filter });
    send(0, 0, { sender: "$console" });
    wait(HOUR);
    expect(said()).toEqual(expected);
  });

  test("of $console is cleared when the filter gains a wildcard", () => {
    const before = track({ ...QUIET, filter: "s/a" });
    before.send(0, 0, { sender: "$console" });
    before.wait(HOUR);
    expect(track(QUIET, before.tracker.watches.all()).said()).toEqual(["cleared s/a alert_changed 0"]);
  });

  test("takes no notice of a retained message being cleared", () => {
    const { tracker } = track({ ...QUIET, filter: "s/a" });
    const content = { topic: "s/a", retain: true };
    tracker.read(new pb.Record({ sender: "$console", content }), { wallMs: START, clockMs: 0 });
    expect(tracker.watches.size).toBe(0);
  });

  test("is raised though a gateway restarts every few minutes", () => {
    const { send, wait, said } = track({ ...QUIET, silentMs: 10 * MINUTE });
    send(0);
    for (let minute = 2; minute <= 20; minute += 3) wait(minute * MINUTE, minute * MINUTE);
    expect(said()).toEqual([]);
    wait(20.5 * MINUTE, 20 * MINUTE);
    expect(said()).toEqual(["raised s/a null 0"]);
  });

  test("is a sender's, on whichever topic, and a backlog ends it", () => {
    const { send, wait, said } = track(QUIET);
    send(0);
    send(4 * MINUTE, 0, { topic: "s/door" });
    wait(9 * MINUTE - 1);
    expect(said()).toEqual([]);
    for (const minute of [9, 10]) wait(minute * MINUTE);
    send(11 * MINUTE, 0, { ageMs: HOUR });
    wait(16 * MINUTE);
    expect(said()).toEqual(["raised s/door null 4", "cleared s/door null 4", "raised s/a null 11"]);
  });

  test("costs no write while a sender talks, and one when it pauses", () => {
    const { send, wait, said, tracker } = track(QUIET);
    for (const at of [0, SECOND]) send(at);
    said();
    for (let minute = 1; minute <= 60; minute++) {
      wait(minute * MINUTE);
      send(minute * MINUTE);
    }
    expect(tracker.watches.unstored).toBe(0);
    wait(63 * MINUTE);
    expect(tracker.watches.take().kept).toMatchObject([{ sinceMs: START + HOUR, talking: false }]);
  });

  test.each([
    [5 * MINUTE, 5 * MINUTE],
    [HOUR, 10 * MINUTE],
  ])("of %i ms waits %i ms after an outage", (silentMs, graceMs) => {
    const { send, wait, said } = track({ ...QUIET, silentMs });
    send(0);
    wait(silentMs + graceMs - 1, silentMs);
    expect(said()).toEqual([]);
    wait(silentMs + graceMs, silentMs);
    expect(said()).toEqual(["raised s/a null 0"]);
  });

  test("ends when the client is removed", () => {
    const { send, wait, said, tracker } = track(QUIET);
    send(0);
    wait(HOUR);
    send(HOUR, 0, { sender: "b" });
    wait(2 * HOUR, 0, true);
    expect([said(), tracker.watches.size]).toEqual([
      ["raised s/a null 0", "cleared s/a client_removed 0"],
      0,
    ]);
  });

  test("of 100,000 devices is raised in writes of bounded size, once each", () => {
    const { send, tracker, said } = track(QUIET);
    for (let device = 0; device < 100_000; device++) send(0, 0, { sender: `d${device}` });
    said();
    const sizes: number[] = [];
    for (const _ of tracker.sweep({ confirmedMs: HOUR, resumedMs: 0 }, START + HOUR, () => false))
      sizes.push(said().length);
    sizes.push(said().length);
    expect([Math.max(...sizes), sizes.reduce((sum, size) => sum + size)]).toEqual([500, 100_000]);
  });
});

describe("the listening clock", () => {
  const WELL = { owned: 2, full: 0, unreachable: 0, worker: "w", gateway: "g" };

  function listen() {
    const hearing = new Hearing({ partitions: [0, 1] });
    let nowMs = 0;
    return (seconds: number, fault: Partial<typeof WELL> = {}) => {
      const state = { ...WELL, ...fault };
      for (let second = 0; second < seconds; second++) {
        nowMs += SECOND;
        for (const [kind, name, labels] of [
          ["worker", "edgeseal_partitions", ["owned", "full"]],
          ["gateway", "edgeseal_gateway_partitions", ["unreachable"]],
        ] as const) {
          const samples = labels.map((label) => ({ name, labels: { state: label }, value: state[label] }));
          if (state[kind])
            hearing.hear(kind, new pb.ServiceStatus({ id: state[kind], timeMs: nowMs, samples }), nowMs);
        }
      }
      return { ...hearing.read(nowMs), stoppedBy: hearing.stoppedBy(nowMs) };
    };
  }

  test.each([
    [{ gateway: "" }, "no gateway"],
    [{ worker: "" }, "no worker"],
    [{ gateway: "", worker: "" }, "no gateway"],
    [{ owned: 1 }, "no worker"],
    [{ full: 1 }, "held back"],
    [{ unreachable: 1 }, "cannot reach Redis"],
  ])("stands still with %j, says why, and then gives devices time to connect", (fault, cause) => {
    const pass = listen();
    expect(pass(61).confirmedMs).toBe(MINUTE);
    expect(pass(600, fault)).toEqual({
      nowMs: MINUTE,
      confirmedMs: MINUTE,
      resumedMs: Number.POSITIVE_INFINITY,
      stoppedBy: expect.stringContaining(cause),
    });
    expect(pass(61)).toEqual({ nowMs: 2 * MINUTE, confirmedMs: 2 * MINUTE, resumedMs: MINUTE + 30 * SECOND });
  });

  test("says so when gateways come and go too fast for it to run", () => {
    const pass = listen();
    pass(10);
    for (let gateway = 0; gateway < 10; gateway++) pass(1, { gateway: `g${gateway}` });
    expect(pass(0).stoppedBy).toBeDefined();
  });

  test("takes a gateway that was replaced between two reports for an outage", () => {
    const pass = listen();
    expect(pass(61).resumedMs).toBe(3 * SECOND);
    expect(pass(10, { gateway: "next" }).resumedMs).toBeGreaterThanOrEqual(MINUTE + 3 * SECOND);
  });
});
