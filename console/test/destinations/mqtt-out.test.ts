import type { IPublishPacket } from "mqtt-packet";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../../e2e/support/system.ts";
import { mqttBridge } from "../../src/sinks/mqtt.ts";
import { type MosquittoOptions, startMosquitto } from "../destinations.ts";
import { contextOf, messageOf, numbered, numbers, SERIAL, startPeer, verdictOf } from "./fixture.ts";
import { startScriptedBroker } from "./scripted-broker.ts";

async function start(options: MosquittoOptions = {}) {
  const broker = await startMosquitto(options);
  onTestFinished(() => broker.close());
  const peer = await startPeer(broker.url, "#");
  const context = contextOf({ url: broker.url });
  const heardUpTo = (last: string) =>
    until(() => peer.texts().includes(last) && peer.texts(), `message ${last}`);
  return { broker, peer, context, heardUpTo, sink: await mqttBridge.connect(context) };
}

const payloads = (packets: IPublishPacket[]) => packets.map(({ payload }) => String(payload));

test("messages arrive in order and as they were written, apart from one that has expired", async () => {
  const { sink, heardUpTo } = await start();
  const expired = messageOf("stale", { expiresAt: new Date(0).toISOString() });
  expect(await sink.send([...numbered(900), expired, messageOf(SERIAL)])).toEqual(new Map());
  expect(await heardUpTo(SERIAL)).toEqual([...numbers(900).map(String), SERIAL]);
});

test("a bridge does not want what it brought in itself", () => {
  const wanted = [undefined, "sink:home", "sink:other"].map((token) =>
    mqttBridge.wants?.(messageOf(1, { token }), "home"),
  );
  expect(wanted).toEqual([true, false, true]);
});

test.each([
  ["a forbidden topic", { access: ["topic readwrite t"] }, { topic: "forbidden" }, /Not authorized/, false],
  [
    "a packet over the stated size",
    { settings: ["max_packet_size 1000"] },
    { text: "x".repeat(1000) },
    /1000 bytes/,
    true,
  ],
  [
    "a payload over an unstated size",
    { settings: ["message_size_limit 100"] },
    { text: "x".repeat(101) },
    /Packet too large/,
    true,
  ],
  ["a header that MQTT cannot hold", {}, { headers: { long: "\n".repeat(30_000) } }, /65535 bytes/, true],
])("%s is refused by itself, and the rest arrive in order", async (_, options, fields, reason, certain) => {
  const { sink, heardUpTo } = await start(options);
  const bad = messageOf("bad", fields);
  const refused = await sink.send(numbered(100).toSpliced(50, 0, bad));
  expect([...(refused ?? [])]).toEqual([[bad, expect.objectContaining({ certain })]]);
  expect(refused?.get(bad)?.message).toMatch(reason);
  expect(await heardUpTo("99")).toEqual(numbers(100).map(String));
});

test("a broker with no retained messages and no QoS 1 gets neither", async () => {
  const { sink, peer, heardUpTo } = await start({ settings: ["retain_available false", "max_qos 0"] });
  await sink.send(numbers(100).map((number) => messageOf(number, { retain: true })));
  expect(await heardUpTo("99")).toEqual(numbers(100).map(String));
  expect(peer.heard[0]).toMatchObject({ retain: false, qos: 0 });
  expect(sink.lostRetained).toBe(false);
});

test("at QoS 0, a message is not taken until the broker has answered a ping after it", async () => {
  const broker = await startScriptedBroker({ maximumQoS: 0 });
  broker.onPublish = () => broker.hangUp(0x8b);
  const sink = await mqttBridge.connect(contextOf({ url: broker.url }));
  expect(await verdictOf(sink.send(numbered(1)))).toMatch(/^not now: .*shutting down/);
});

test("no more are unacknowledged than the broker's Receive Maximum", async () => {
  const broker = await startScriptedBroker({ receiveMaximum: 3 });
  let [unacknowledged, most] = [0, 0];
  broker.onPublish = (packet) => {
    most = Math.max(most, ++unacknowledged);
    setImmediate(() => {
      unacknowledged--;
      broker.acknowledge(packet);
    });
  };
  await (await mqttBridge.connect(contextOf({ url: broker.url }))).send(numbered(50));
  expect(most).toBe(3);
});

test.each([
  ["silently", undefined, /closed the connection/],
  ["with a reason", 0x90, /Topic Name invalid/],
])(
  "a message that the broker hangs up on %s is rejected, and the rest go once each",
  async (_, code, reason) => {
    const broker = await startScriptedBroker();
    const taken: IPublishPacket[] = [];
    broker.onPublish = (packet) => {
      if (packet.topic === "bad") return broker.hangUp(code);
      taken.push(packet);
      broker.acknowledge(packet);
    };
    const context = contextOf({ url: broker.url });
    const sink = await mqttBridge.connect(context);
    const messages = numbered(100);
    const verdict = await verdictOf(sink.send(messages.toSpliced(50, 0, messageOf("", { topic: "bad" }))));
    expect(verdict).toMatch(/^never/);
    expect(verdict).toMatch(reason);
    await sink.send(messages);
    expect(payloads(taken)).toEqual(numbers(100).map(String));
    expect(context.signal.aborted).toBe(false);
  },
);

test("a connection that breaks once blames no message, nor does a broker that takes no new one", async () => {
  const broker = await startScriptedBroker();
  const sink = await mqttBridge.connect(contextOf({ url: broker.url }));
  broker.onPublish = (packet) =>
    broker.seen("connect").length === 1 ? broker.hangUp() : broker.acknowledge(packet);
  expect(await verdictOf(sink.send(numbered(1)))).toBe("taken");
  broker.onPublish = () => broker.hangUp();
  broker.connackCode = 0x87;
  expect(await verdictOf(sink.send(numbered(1)))).toMatch(/^not now: .*Not authorized/);
});

test.each(["PUBACK", "DISCONNECT"])(
  "a quota in a %s is an outage, and each retry goes on from where it ran out",
  async (way) => {
    const broker = await startScriptedBroker();
    const taken: IPublishPacket[] = [];
    broker.onPublish = (packet) => {
      const hasRoom = taken.length < 40 * broker.seen("connect").length;
      if (hasRoom) taken.push(packet);
      if (hasRoom || way === "PUBACK") broker.acknowledge(packet, hasRoom ? 0 : 0x97);
      else broker.hangUp(0x97);
    };
    const messages = numbered(100);
    for (const verdict of [/^not now: .*Quota/, /^not now: .*Quota/, /^taken/]) {
      const context = contextOf({ url: broker.url }, { name: way });
      expect(await verdictOf((await mqttBridge.connect(context)).send(messages))).toMatch(verdict);
      context.giveUp();
      if (way === "PUBACK") await until(() => broker.packets.at(-1)?.cmd === "disconnect", "the goodbye");
    }
    expect(payloads(taken)).toEqual(numbers(100).map(String));
  },
);

test("pings come as often as the broker asks, and one that stops answering is given up", async () => {
  const broker = Object.assign(await startScriptedBroker({ serverKeepAlive: 1 }), { answersPings: false });
  const context = contextOf({ url: broker.url });
  await mqttBridge.connect(context);
  await until(() => context.signal.aborted, "the failure");
  expect(context.signal.reason.message).toContain("stopped answering");
  expect(broker.seen("pingreq")).toHaveLength(3);
});

test("each process has its own client id", async () => {
  const broker = await startScriptedBroker();
  for (const firstPartition of [0, 3])
    await mqttBridge.connect(contextOf({ url: broker.url }, { name: "home", firstPartition }));
  expect(broker.seen("connect").map(({ clientId }) => clientId)).toEqual([
    "edgeseal-home-1-out",
    "edgeseal-home-1-out-3",
  ]);
});

test.each([true, false])(
  "with persistence %s, the first process alone can tell what a restart did",
  async (persistence) => {
    const { broker, context } = await start({ persistence });
    const hasLost = async (firstPartition: number) => {
      const again = contextOf({ url: broker.url }, { name: context.name, firstPartition });
      const { lostRetained } = await mqttBridge.connect(again);
      again.giveUp();
      return lostRetained;
    };
    await broker.stop();
    await until(() => context.signal.aborted, "the idle connection to fail");
    await broker.start();
    expect([await hasLost(1), await hasLost(0), await hasLost(0)]).toEqual([false, !persistence, false]);
  },
);

test("a loss that shows in mid-batch is told to the next connection, and cannot hide a message that causes it", async () => {
  const broker = await startScriptedBroker();
  const connect = () => mqttBridge.connect(contextOf({ url: broker.url }, { name: "forgetful" }));
  broker.onPublish = () => {
    broker.sessionPresent = false;
    broker.hangUp();
  };
  const first = await connect();
  expect(first.lostRetained).toBe(false);
  expect(await verdictOf(first.send(numbered(1)))).toMatch(/^not now: .*lost its state/);
  broker.sessionPresent = true;
  const second = await connect();
  expect(second.lostRetained).toBe(true);
  expect(await verdictOf(second.send(numbered(1)))).toMatch(/^never/);
});
