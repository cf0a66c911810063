import { execFileSync } from "node:child_process";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import mqtt from "mqtt-packet";
import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { Guesses } from "../guesses.ts";
import { Linger, Pressure } from "../linger.ts";
import { Violation } from "../mqtt/codes.ts";
import { Connection } from "../mqtt/connection.ts";
import { PacketSocket } from "../mqtt/packet-socket.ts";
import { checkProperties, toBody } from "../mqtt/translate.ts";
import { allowingCommand, Notes } from "../notes.ts";
import { Succession } from "../succession.ts";

const SEEDED = { seed: 17, numRuns: 500 };
const properties = {
  contentType: "a",
  userProperties: { b: "c" },
  correlationData: Buffer.of(1),
  messageExpiryInterval: 5,
};
const PACKETS = Buffer.concat(
  [
    { cmd: "connect", protocolVersion: 5, clientId: "id", will: { topic: "w", payload: "x", properties } },
    { cmd: "publish", topic: "a/b", payload: "y".repeat(130), qos: 1, messageId: 1, properties },
    { cmd: "pingreq" },
    { cmd: "disconnect", reasonCode: 0 },
  ].map((packet) => mqtt.generate(packet, { protocolVersion: 5 })),
);

afterEach(() => vi.useRealTimers());

function read(chunks: Buffer[]) {
  const [socket, seen, faults] = [new PassThrough(), [], []];
  const packets = new PacketSocket(socket, {
    onPacket(packet) {
      checkProperties(packet.properties);
      if (packet.cmd === "publish") toBody(packet, undefined);
      seen.push(packet.cmd);
    },
    onFault(error) {
      faults.push(error);
      packets.pause();
    },
  });
  for (const chunk of chunks) socket.emit("data", chunk);
  return { seen, faults };
}

test("packets are read the same however TCP cuts them", () => {
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: PACKETS.length - 1 }), {
    maxLength: 60,
    size: "max",
  });
  const readsAll = (points: number[]) => {
    const ends = [...points.sort((one, other) => one - other), PACKETS.length];
    const chunks = ends.map((end, index) => PACKETS.subarray(ends[index - 1] ?? 0, end));
    expect(read(chunks)).toEqual({ seen: ["connect", "publish", "pingreq", "disconnect"], faults: [] });
  };
  fc.assert(fc.property(cuts, readsAll), SEEDED);
});

test("damaged packets are read or are violations, and nothing else is thrown", () => {
  const edits = fc.array(fc.tuple(fc.nat(110), fc.nat(255)), { minLength: 1, maxLength: 4 });
  let violations = 0;
  const isTidy = (changes: [number, number][]) => {
    const bytes = Buffer.from(PACKETS);
    for (const [at, byte] of changes) bytes[at] = byte;
    const { faults } = read([bytes]);
    violations += faults.length;
    for (const fault of faults) expect(fault).toBeInstanceOf(Violation);
  };
  fc.assert(fc.property(edits, isTidy), { ...SEEDED, numRuns: 3000 });
  expect(violations).toBeGreaterThan(100);
});

test("a connection has ten seconds to send CONNECT, however it dribbles", () => {
  vi.useFakeTimers();
  const socket = new PassThrough();
  new Connection(socket, "", { onClose() {} });
  socket.emit("data", PACKETS.subarray(0, 1));
  vi.advanceTimersByTime(9999);
  socket.emit("data", PACKETS.subarray(1, 5));
  expect(socket.destroyed).toBe(false);
  vi.advanceTimersByTime(1);
  expect(socket.destroyed).toBe(true);
});

test("an address gets 20 wrong passwords and then 5 a second, whatever another does", () => {
  const guesses = new Guesses();
  const spend = (address: string, nowMs: number): number => {
    let count = 0;
    for (; guesses.allows(address, nowMs); count++) guesses.charge(address, nowMs);
    return count;
  };
  expect([spend("a", 0), spend("b", 0), spend("a", 1000), spend("a", 60_000)]).toEqual([20, 20, 5, 20]);
});

test("the log is rationed for each client, counts what it leaves out, and keeps a sensor's text inert", () => {
  const lines: string[] = [];
  const notes = new Notes(pino({ base: null, timestamp: false }, { write: (line) => lines.push(line) }));
  for (let index = 0; index < 100; index++) notes.warn("noisy", "refused", { topic: `${index % 50}` });
  notes.warn("quiet", "refused", { topic: "a\n\u001b[2J\u009b\u202e" });
  expect(lines).toHaveLength(31);
  expect(JSON.parse(lines[30]).topic).toBe("a%0A%1B[2J%C2%9B%E2%80%AE");
  notes.close();
  expect(JSON.parse(lines[31])).toMatchObject({ topic: "0", repeats: 1 });
  expect(JSON.parse(lines.at(-1))).toMatchObject({ count: 40 });
});

test("a suggested command, pasted as the log shows it, runs nothing else and names the same topic", () => {
  const ascii = Array.from({ length: 128 }, (_, code) => `a${String.fromCharCode(code)}b`);
  const topics = [
    ...ascii,
    "a';id;'",
    "$(id)",
    "`id`",
    "a/{site}",
    "$events/a",
    "a\u202eb",
    "a\u2019b",
    "x".repeat(129),
    "é",
  ];
  const offered = topics.filter((topic) => allowingCommand("plug", "publish", topic));
  expect(offered.join("").replace(/[a-z\d]/gi, "")).toBe(" #+,-./:=@_é");
  const lines: string[] = [];
  const notes = new Notes(pino({ base: null, timestamp: false }, { write: (line) => lines.push(line) }));
  for (const topic of offered)
    notes.warn(topic, "refused", { allow: allowingCommand("plug", "publish", topic) });
  notes.close();
  const shown = lines.map((line) => /"allow":"(.*)","msg"/.exec(line)[1]);
  for (const commands of [shown, shown.map((command) => `eval "${command}"`)]) {
    const script = ['edgeseal() { echo "$#:$6"; }', ...commands].join("\n");
    expect(execFileSync("bash", ["-c", script], { encoding: "utf8" })).toBe(
      offered.map((topic) => `6:${topic}\n`).join(""),
    );
  }
});

test("a replaced secret that is admitted again gets no heir, after a restart too", () => {
  const heirAfter = (succession: Succession) => {
    succession.onRefused(Uint8Array.of(1));
    succession.onReplaced();
    return succession.heir;
  };
  const succession = new Succession(undefined, () => "heir");
  succession.onAdmitted();
  expect(heirAfter(succession)).toBe("heir");
  succession.onAdmitted();
  expect([succession, new Succession(succession.fate, () => "heir")].map(heirAfter)).toEqual([
    undefined,
    undefined,
  ]);
});

test("messages linger only under load, and not again for a sensor that waits for each PUBACK", async () => {
  vi.useFakeTimers();
  const [pressure, pass] = [new Pressure(), vi.fn()];
  const linger = new Linger(pressure, pass);
  const framesFor = async (count: number, gapMs: number) => {
    pass.mockClear();
    for (let index = 0; index < count; index++) {
      linger.onMessage(Date.now());
      await vi.advanceTimersByTimeAsync(gapMs);
    }
    return pass.mock.calls.length;
  };
  pressure.sample(0.4);
  expect(await framesFor(30, 100)).toBe(30);
  for (const load of [1, 1]) pressure.sample(load);
  expect(await framesFor(30, 100)).toBe(10);
  expect(await framesFor(16, 0)).toBe(2);
  expect(await framesFor(1, 250)).toBe(1);
  expect(await framesFor(5, 0)).toBe(5);
});
