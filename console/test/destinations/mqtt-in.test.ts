import fc from "fast-check";
import type { IPublishPacket } from "mqtt-packet";
import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../../../e2e/support/system.ts";
import { covers } from "../../../proto/ts/topics.ts";
import type { InboundContext } from "../../src/sinks/destination.ts";
import { inboundFilterProblem } from "../../src/sinks/mqtt/filters.ts";
import { bringIn } from "../../src/sinks/mqtt/inbound.ts";
import { Subscriptions } from "../../src/sinks/mqtt/subscriptions.ts";
import { mqttBridge } from "../../src/sinks/mqtt.ts";
import { startMosquitto } from "../destinations.ts";
import { contextOf, numbers, startPeer, verdictOf } from "./fixture.ts";
import { startScriptedBroker } from "./scripted-broker.ts";

let mosquitto: Awaited<ReturnType<typeof startMosquitto>>;

beforeAll(async () => {
  mosquitto = await startMosquitto();
});
afterAll(() => mosquitto?.close());

async function start(inbound: string[], fields: Partial<InboundContext> = {}, url = mosquitto.url) {
  const context = contextOf({ url, inbound }, fields);
  await bringIn(context);
  const upTo = (last: string) =>
    until(() => context.texts().includes(last) && context.texts(), `message ${last}`);
  return { ...context, upTo };
}

function packetOf(topic: string, fields: Partial<IPublishPacket> = {}): IPublishPacket {
  return {
    cmd: "publish",
    topic,
    payload: topic,
    qos: 1,
    dup: false,
    retain: false,
    messageId: 1,
    ...fields,
  };
}

/** A `receive` whose messages are stored when the test says so. */
function slowStore() {
  const calls: { resolve(): void; reject(error: Error): void }[] = [];
  return { calls, receive: () => new Promise<void>((resolve, reject) => calls.push({ resolve, reject })) };
}

test("a burst of 30,000 from a default Mosquitto loses nothing, though none is stored until it is over", async () => {
  const texts: string[] = [];
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await start(["burst"], {
    receive: ({ base64 = "" }) => released.then(() => void texts.push(atob(base64))),
  });
  const peer = await startPeer(mosquitto.url);
  for (const round of numbers(30))
    await Promise.all(numbers(1000, round * 1000).map((number) => peer.publish("burst", number)));
  release();
  await until(() => texts.length >= 30_000, "the burst");
  expect(texts).toEqual(numbers(30_000).map(String));
});

test("messages are acknowledged in order, each only once it is stored, and none after one that fails", async () => {
  const [broker, { calls, receive }] = [await startScriptedBroker({ serverKeepAlive: 1 }), slowStore()];
  const { signal } = await start(["t"], { receive }, broker.url);
  const acknowledgedByNextPing = async () => {
    const pings = broker.seen("pingreq").length;
    await until(() => broker.seen("pingreq").length > pings, "a ping");
    return broker.seen("puback").map(({ messageId }) => messageId);
  };
  for (const messageId of numbers(5, 1)) broker.send(packetOf("t", { messageId }));
  await until(() => calls.length === 5, "all to be under way");
  for (const index of [1, 2, 4]) calls[index].resolve();
  expect(await acknowledgedByNextPing()).toEqual([]);
  calls[0].resolve();
  expect(await acknowledgedByNextPing()).toEqual([1, 2, 3]);
  calls[3].reject(new Error("no worker"));
  await until(() => broker.seen("disconnect").length > 0, "the goodbye");
  expect(broker.seen("puback")).toHaveLength(3);
  expect(signal.reason.message).toBe("no worker");
});

test("while senders are held back, the bridge stops reading, keeps its connection alive, and then goes on", async () => {
  const [broker, { calls, receive }] = [await startScriptedBroker({ serverKeepAlive: 1 }), slowStore()];
  const { signal } = await start(["t"], { receive }, broker.url);
  const payload = Buffer.alloc(2 ** 19);
  for (const messageId of numbers(240, 1)) broker.send(packetOf("t", { messageId, payload }));
  await until(() => broker.seen("pingreq").length >= 8, "more pings than a silent broker is allowed");
  expect(signal.aborted).toBe(false);
  expect(calls).toHaveLength(4);
  expect(broker.unreadBytes()).toBeGreaterThan(0);
  await until(() => {
    for (const { resolve } of calls) resolve();
    return broker.seen("puback").length === 240;
  }, "the backlog");
});

test("overlapping filters give each message once, retained or not, and equal messages each count", async () => {
  const peer = await startPeer(mosquitto.url);
  await peer.publish("over/b/c", "retained", true);
  const sink = await start(["over/+/c", "over/b/+", "over/b/c", "over/+/c", "$share/g/over/b/#"]);
  for (const topic of ["over/b/c", "over/b/c", "over/x/c", "over/b/x", "over/b/c/d"])
    await peer.publish(topic, topic);
  expect(await sink.upTo("over/b/c/d")).toEqual([
    "retained",
    "over/b/c",
    "over/b/c",
    "over/x/c",
    "over/b/x",
    "over/b/c/d",
  ]);
});

test("whichever way a broker sends the copies, one is taken if any filter matches", () => {
  const path = (...levels: string[]) =>
    fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 3 }).map((all) => all.join("/"));
  const filter = fc.tuple(path("a", "b", "+"), fc.constantFrom("", "/#")).map((parts) => parts.join(""));
  const ways = fc.constantFrom("a copy each", "one copy", "no identifiers");
  fc.assert(
    fc.property(
      fc.array(filter, { maxLength: 5 }),
      fc.array(path("a", "b")),
      ways,
      (filters, topics, way) => {
        const subscriptions = new Subscriptions(filters, way !== "no identifiers");
        for (const topic of topics) {
          const ids = subscriptions.list.filter(({ text }) => covers(text, topic)).map(({ id }) => id);
          const copies = way === "one copy" ? [ids as number[]] : ids.reverse();
          const taken = copies.filter((id) =>
            subscriptions.takes(packetOf(topic, { properties: { subscriptionIdentifier: id } })),
          );
          const isWanted = filters.some((text) => covers(text, topic));
          expect(taken).toHaveLength(isWanted ? 1 : 0);
        }
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test("two bridges share a group's messages, and one that leaves the group leaves them all to the other", async () => {
  const peer = await startPeer(mosquitto.url);
  const [first, second] = [await start(["$share/g/jobs/#"]), await start(["$share/g/jobs/#"])];
  const publish = (from: number) =>
    Promise.all(numbers(20, from).map((number) => peer.publish("jobs/a", number)));
  await publish(0);
  await until(() => first.texts().length + second.texts().length >= 20, "the jobs");
  expect([...first.texts(), ...second.texts()].map(Number).sort((a, b) => a - b)).toEqual(numbers(20));
  expect(first.texts()).toHaveLength(10);

  second.giveUp();
  await start(["other"], { name: second.name });
  await publish(20);
  expect((await first.upTo("39")).slice(10)).toEqual(numbers(20, 20).map(String));

  const third = await start(["$share/g/jobs/#"]);
  third.giveUp();
  await mqttBridge.connect(contextOf({ url: mosquitto.url }, { name: third.name }));
  await publish(40);
  expect((await first.upTo("59")).slice(30)).toEqual(numbers(20, 40).map(String));
});

test("a session with subscriptions that the bridge knows nothing of gives what is still wanted, once", async () => {
  const peer = await startPeer(mosquitto.url);
  const session = {
    clientId: "edgeseal-edit-1-in",
    clean: false,
    properties: { sessionExpiryInterval: 600 },
  };
  const { client } = await startPeer(mosquitto.url, "edit/#", session);
  await client.endAsync();
  await peer.publish("edit/kept", "collected");
  await peer.publish("edit/removed", "unwanted");
  const sink = await start(["edit/kept", "edit/new"], { name: "edit" });
  for (const [topic, text] of [
    ["kept", "a"],
    ["removed", "unwanted"],
    ["kept", "b"],
    ["kept", "c"],
  ])
    await peer.publish(`edit/${topic}`, text);
  // Until a subscription has shown itself, a copy from another cannot be told from one that was collected earlier.
  expect((await sink.upTo("c")).join(" ")).toMatch(/^collected a( a)? b c$/);
});

test("what was collected under the earlier filters survives the addition of one that overlaps", async () => {
  const peer = await startPeer(mosquitto.url);
  const before = await start(["add/+/c"]);
  before.giveUp();
  await peer.publish("add/b/c", "collected");
  const after = await start(["add/b/+", "add/+/c"], { name: before.name });
  for (const text of ["live", "last"]) await peer.publish("add/b/c", text);
  expect(await after.upTo("last")).toEqual(["collected", "live", "last"]);
});

test("a message too large to hold is left out, and the next comes in", async () => {
  const [peer, sink] = [await startPeer(mosquitto.url), await start(["large"])];
  await peer.publish("large", "x".repeat(2 ** 24));
  await peer.publish("large", "small");
  expect((await sink.upTo("small")).length).toBe(1);
});

test.each([
  [{}, "secret", /refused the subscription to "secret": Not authorized/],
  [{ wildcardSubscriptionAvailable: false }, "a/+", /no wildcard subscriptions, which "a\/\+" needs/],
  [
    { sharedSubscriptionAvailable: false },
    "$share/g/a",
    /no shared subscriptions, which "\$share\/g\/a" needs/,
  ],
])("a filter that the broker will not have is a clear failure (%#)", async (allows, filter, reason) => {
  const broker = await startScriptedBroker(allows);
  broker.subackCode = (text) => (text === "secret" ? 0x87 : 1);
  expect(await verdictOf(start(["fine", filter], {}, broker.url))).toMatch(reason);
});

test("a broker with no subscription identifiers is sent none, and filters that do not overlap", async () => {
  const broker = await startScriptedBroker({ subscriptionIdentifiersAvailable: false });
  await start(["a/+/c", "a/b/+"], {}, broker.url);
  expect(
    broker.seen("subscribe").map(({ subscriptions, properties }) => [subscriptions[0].topic, properties]),
  ).toEqual([["a/+/+", undefined]]);
});

test("an inbound filter is a plain one, or a group and a plain one", () => {
  const good = ["#", "a/+", "$SYS/#", "$share/g/#", "$share/g//a", "$shared"];
  const bad = [
    "",
    "a/#/b",
    "$share",
    "$share/g",
    "$share/g/",
    "$share//a",
    "$share/+/a",
    "$share/g/a#",
    "a\u0085",
  ];
  expect([...good, ...bad].filter(inboundFilterProblem)).toEqual(bad);
});
