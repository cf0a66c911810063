// Every kind of Redis command that the console sends, on a real cluster with TLS.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startPickyWebhook } from "../../console/test/picky-webhook.ts";
import { connect } from "../../edge-client/src/node.ts";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { RedisCluster } from "../support/cluster.ts";
import { freePort } from "../support/ports.ts";
import { type System, startSystem, until } from "../support/system.ts";

const NAMES = Array.from({ length: 60 }, (_, index) => `meter-${100 + index}`);
const cluster = new RedisCluster();
let system: System;

beforeAll(async () => {
  system = await startSystem({ flags: (await cluster.start()).upFlags });
});

afterAll(async () => {
  await system?.close();
  await cluster.close();
});

test("clients, roles, the log, consumers, sinks and figures all work across a cluster's nodes", async () => {
  const { api } = system;
  const filters = { publish: ["sensors/{client}/#"], subscribe: ["commands/#"] };
  await api.call("PUT /roles/:name", { name: "meter", body: filters });
  const { items: grants } = await api.call("POST /clients/import", {
    query: { role: "meter" },
    body: Buffer.from(["name", ...NAMES].join("\n")),
  });
  const meters = await Promise.all(grants.map(({ invite }) => connect(invite, { storage: "memory" })));
  try {
    const online = async () => (await api.call("GET /clients", { query: { online: true } })).items;
    await until(async () => (await online()).length === NAMES.length, "the list");
    await until(async () => (await api.call("GET /stats")).now.clientsOnline === NAMES.length, "the figures");

    await Promise.all(meters.map((meter) => meter.subscribe("commands/#", () => {})));
    const { id } = await api.call("POST /messages", { body: { topic: "commands/all", text: "" } });
    const delivered = async () => (await api.call("GET /deliveries", { query: { id } })).delivered;
    await until(async () => (await delivered()) === NAMES.length, "the deliveries");

    const url = `http://127.0.0.1:${await freePort()}/`;
    await api.call("PUT /sinks/:name", { name: "hook", body: { type: "webhook", url, whenBehind: "block" } });
    await until(async () => (await api.call("GET /sinks")).items[0].error, "the sink to try");
    await api.call("DELETE /sinks/:name", { name: "hook" });

    const name = "reader";
    await api.call("PUT /consumers/:name", { name, body: { filter: "sensors/#" } });
    await Promise.all(meters.map((meter) => meter.publish(`sensors/${meter.name}/kwh`, 1)));
    const senders: string[] = [];
    for (let more = true; more; ) {
      const page = await api.call("GET /consumers/:name/messages", { name, query: {} });
      await api.call("POST /consumers/:name/ack", { name, body: { cursor: page.cursor } });
      senders.push(...page.items.map(({ from }) => from));
      more = page.more;
    }
    expect(senders.sort()).toEqual(NAMES);

    // The blocking read behind this one must follow its log to another node.
    const stream = api.follow({ filter: "sensors/#" });
    await stream.next();
    await cluster.moveSlot(keyOf(keys.log, partitionOf(NAMES[0], 16)));
    await meters[0].publish(`sensors/${NAMES[0]}/kwh`, 2);
    const { items } = await until(async () => {
      const { value } = await stream.next();
      return value.items.length > 0 && value;
    }, "the stream");
    await stream.return(undefined);
    expect(items).toMatchObject([{ from: NAMES[0], text: "2" }]);
    expect(system.up.stderr).not.toContain("CROSSSLOT");
  } finally {
    await Promise.all(meters.map((meter) => meter.close()));
  }
});

test("keyed batches, shared consumers and dead letters work across a cluster's nodes", async () => {
  const { api } = system;
  const hook = await startPickyWebhook();
  onTestFinished(hook.close);
  const [name, filter] = ["orders", "orders/#"];
  await api.call("PUT /sinks/:name", { name, body: { type: "webhook", url: hook.url, filter } });
  await api.call("PUT /consumers/:name", { name, body: { filter, shared: true } });
  const texts = ["first", "poison", "last"];
  const batch = {
    idempotencyKey: "once",
    body: { messages: texts.map((text) => ({ topic: "orders/new", text })) },
  };
  expect(await api.call("POST /messages/batch", batch)).toEqual(
    await api.call("POST /messages/batch", batch),
  );

  const page = await api.call("GET /consumers/:name/messages", { name, query: { waitMs: 30_000 } });
  expect(page.items.map(({ text }) => text)).toEqual(texts);
  await api.call("POST /consumers/:name/ack", { name, body: { cursor: page.cursor } });
  await until(async () => (await api.call("GET /sinks")).items[0].deadLetters === 1, "the dead letter");
  hook.picky = false;
  await api.call("POST /sinks/:name/dead-letters/resend", { name, body: {} });
  await until(() => hook.messages.length === 3, "the dead letter to be sent again");
  expect(hook.texts()).toEqual(["first", "last", "poison"]);
  await api.call("DELETE /sinks/:name", { name });
});

test("changes go on while their slot moves to another node", async () => {
  const { api } = system;
  let moved = false;
  const moving = cluster.moveSlot(keys.roles).finally(() => {
    moved = true;
  });
  const names: string[] = [];
  for (let last = false; !last; ) {
    last = moved;
    names.push(`token-${1000 + names.length}`);
    await api.call("POST /tokens", { body: { name: names.at(-1), scopes: ["stats"] } });
  }
  await moving;
  expect((await api.call("GET /tokens")).items.map(({ name }) => name)).toEqual(["admin", ...names]);
});
