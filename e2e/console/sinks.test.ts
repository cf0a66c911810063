import mqtt from "mqtt";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { SinkSettings } from "../../console/api/index.ts";
import { startMosquitto, startPostgres } from "../../console/test/destinations.ts";
import { type Client, connect } from "../../edge-client/src/node.ts";
import { type System, startSystem, until } from "../support/system.ts";
import { startReceiver } from "../support/webhook-receiver.ts";

let system: System;
let app: Client;

beforeAll(async () => {
  system = await startSystem({ env: { EDGESEAL_LOG_SIZE: "2MB" } });
  app = await connect((await system.addCredential("app", { role: "app" })).text, { storage: "memory" });
});

afterAll(async () => {
  await app?.close();
  await system?.close();
});

const numbers = (first: number, count: number) => Array.from({ length: count }, (_, index) => first + index);
const publishAll = (topic: string, values: unknown[]) =>
  Promise.all(values.map((value) => app.publish(topic, value)));
const sinkNamed = async (name: string) =>
  (await system.api.call("GET /sinks")).items.find((sink) => sink.name === name);
const failing = (name: string) => until(async () => (await sinkNamed(name))?.error, `${name} to fail`);
const logged = async (filter: string) =>
  (await system.api.call("GET /messages", { query: { filter, limit: 1000 } })).items;

function addSink(name: string, body: SinkSettings) {
  onTestFinished(() => system.api.call("DELETE /sinks/:name", { name }).catch(() => {}));
  return system.api.call("PUT /sinks/:name", { name, body });
}

test("PostgreSQL gets each message once, through an outage, a crash of the console and a replay", async () => {
  const server = await startPostgres();
  onTestFinished(() => server.close());
  const query = async (sql: string) => {
    const client = new pg.Client(server.url);
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  };
  const stored = async () =>
    (await query("SELECT value FROM edgeseal_messages WHERE topic = 'db/n' ORDER BY value")).map(
      ({ value }) => value,
    );
  const caughtUp = () => until(async () => (await sinkNamed("db"))?.lagMs === 0, "the sink to catch up");
  const settings = { type: "postgres", url: server.url, filter: "db/#" } as const;

  await publishAll("db/n", numbers(0, 1000));
  const { url } = await addSink("db", { ...settings, url: server.url.replace("word", "wrong") });
  expect(await failing("db")).toContain("password authentication failed");
  await addSink("db", settings);
  await caughtUp();
  await server.stop();
  await publishAll("db/n", numbers(1000, 1000));
  await failing("db");
  // The listed URL has no password, and stands for the stored one.
  expect(url).not.toContain("p%40ss");
  await addSink("db", { ...settings, url });
  await system.kill("console");
  await server.start();
  await caughtUp();
  expect(await stored()).toEqual(numbers(0, 2000));

  const awkward = [
    '"\\u0000"',
    "1e999999",
    "[".repeat(50_000) + "]".repeat(50_000),
    "'); DROP TABLE edgeseal_messages; --",
    Uint8Array.of(0, 255),
    "",
    '{"fine":1}',
  ];
  await Promise.all(
    awkward.map((payload, index) =>
      app.publish(`db/odd/${index}'`, payload, { headers: { "a\0": '"\\' }, timeMs: -1e15 }),
    ),
  );
  await system.api.call("DELETE /sinks/:name", { name: "db" });
  await addSink("db", settings);
  await caughtUp();
  expect(await stored()).toEqual(numbers(0, 2000));
  expect(
    await query(
      "SELECT sender, payload, value, headers FROM edgeseal_messages WHERE topic <> 'db/n' ORDER BY topic",
    ),
  ).toEqual(
    awkward.map((payload, index) => ({
      sender: "app",
      payload: Buffer.from(payload),
      value: index === 6 ? { fine: 1 } : null,
      headers: { "a\ufffd": '"\\' },
    })),
  );
  expect(system.up.stderr).not.toMatch(/p(@|%40)ss/);
});

test("a webhook gets signed batches in order, smaller ones on a 413, and is not redirected", async () => {
  const receiver = Object.assign(await startReceiver(), { status: 307, largestBytes: 10_000 });
  await publishAll("hook/n", [-1]);
  const url = receiver.url.replace("//", "//me:a%20b@");
  receiver.secret = (await addSink("hook", { type: "webhook", url, filter: "hook/#", start: "now" })).secret;
  await publishAll("hook/n", numbers(0, 500));
  await until(async () => (await failing("hook")).includes("answered 307"), "the redirect");
  receiver.status = 200;
  await until(async () => (await sinkNamed("hook"))?.sent === 500, "the batches");
  expect(receiver.messages.map(({ text }) => Number(text))).toEqual(numbers(0, 500));
  expect(receiver.authorization).toBe(`Basic ${btoa("me:a b")}`);
  expect(await sinkNamed("hook")).not.toHaveProperty("secret");
});

test("the MQTT bridge carries messages both ways, with no echo, through outages of either end", async () => {
  const broker = await startMosquitto();
  onTestFinished(() => broker.close());
  const session = {
    protocolVersion: 5,
    clientId: "node-red",
    clean: false,
    properties: { sessionExpiryInterval: 600 },
    reconnectPeriod: 100,
  } as const;
  const peer = (await mqtt.connectAsync(broker.url, session)).on("error", () => {});
  onTestFinished(() => peer.endAsync(true));
  const heard: mqtt.IPublishPacket[] = [];
  peer.on("message", (_topic, _payload, packet) => heard.push(packet));
  await peer.subscribeAsync("home/#", { qos: 1, nl: true });
  await peer.publishAsync("home/in", "retained", {
    qos: 1,
    retain: true,
    properties: { userProperties: { a: "b" } },
  });
  await addSink("home", { type: "mqtt", url: broker.url, filter: "home/#", inbound: ["home/#"] });
  await until(async () => (await logged("home/in")).length > 0, "the retained message");

  const { id } = await app.publish("home/out", Uint8Array.of(0, 255), {
    ttlMs: 600_000,
    headers: { line: "a\nb" },
  });
  await app.publish(`home/\u0085${"/".repeat(220)}`, "a topic that Mosquitto would hang up on");
  await until(() => heard.length === 2, "the outbound messages");
  expect(heard[0]).toMatchObject({
    payload: Buffer.of(0, 255),
    properties: {
      messageExpiryInterval: expect.closeTo(600, -2),
      userProperties: { "edgeseal-id": id, "edgeseal-from": "app", line: "a%0Ab" },
    },
  });

  await broker.stop();
  await publishAll("home/n", numbers(0, 300));
  await failing("home");
  await broker.start();
  const counted = () => [
    ...new Set(heard.filter(({ topic }) => topic === "home/n").map(({ payload }) => Number(payload))),
  ];
  await until(() => counted().length >= 300, "the backlog");

  const [pid] = system.pids("console");
  process.kill(pid, "SIGSTOP");
  await peer.publishAsync(`home/${"too-long".repeat(40)}`, "refused", { qos: 1 });
  for (const number of numbers(0, 30)) await peer.publishAsync("home/in", String(number), { qos: 1 });
  await system.kill("console");
  await until(async () => (await logged("home/in")).length >= 31, "what the broker collected");
  const inbound = (await logged("home/#")).filter(({ token }) => token === "sink:home");
  expect(inbound[0]).toMatchObject({ from: "$console", retain: true, headers: { a: "b" } });
  expect(inbound.map(({ text }) => text)).toEqual(["retained", ...numbers(0, 30).map(String)]);
  await app.publish("home/n", 300);
  await until(() => counted().includes(300), "the last message");
  expect(counted()).toEqual(numbers(0, 301));
  expect(heard.map(({ topic }) => topic)).not.toContain("home/in");
  expect(
    (await system.metrics("console")).sum("edgeseal_console_sink_messages_total", { result: "refused" }),
  ).toBe(1);
});

test("behind a full log, a blocking sink holds senders back and loses nothing, and a skipping one counts its gap", async () => {
  const [blocking, skipping] = [await startReceiver(), await startReceiver()];
  const settings = { type: "webhook", filter: "bulk", start: "now" } as const;
  const blocks = await addSink("blocks", { ...settings, url: blocking.url, whenBehind: "block" });
  const skips = await addSink("skips", { ...settings, url: skipping.url });
  const heldBack = async () =>
    (await system.api.call("GET /stats")).faults.some(({ code }) => code === "holding_back");
  const send = (number: number) => app.enqueue("bulk", `${number} `.padEnd(40_000));
  const taken = ({ messages }: typeof blocking) => messages.map(({ text = "" }) => Number(text));

  await Promise.all(numbers(0, 150).map(send));
  await until(heldBack, "senders to be held back");
  await send(150);
  await until(async () => (await sinkNamed("blocks"))?.lagMs > 3000, "time to pass");
  expect(app.pending).toBeGreaterThan(0);

  blocking.secret = blocks.secret;
  await until(() => blocking.messages.length >= 151, "the blocking sink to drain");
  expect(taken(blocking)).toEqual(numbers(0, 151));
  await until(async () => (await logged("bulk"))[0].text.trim() !== "0", "the log to be trimmed");
  skipping.secret = skips.secret;
  await until(() => taken(skipping).includes(150), "the skipping sink to catch up");
  expect(taken(skipping)).not.toContain(0);
  await until(async () => (await sinkNamed("skips"))?.gaps > 0, "the gap to be counted");
  expect(await sinkNamed("blocks")).toMatchObject({ gaps: 0, sent: 151 });
});
