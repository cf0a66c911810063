// A client whose record does not open is set aside and reported, and nothing of its is deleted.
import { expect, test } from "vitest";
import type { Client } from "../../edge-client/src/node.ts";
import { keys } from "../../proto/ts/redis.ts";
import { keyFor, workerMetric } from "../faults/stored.ts";
import { logged } from "../support/evidence.ts";
import { useSystem } from "../support/sdk-fixture.ts";
import { until } from "../support/system.ts";

const IN_MEMORY = { storage: "memory" } as const;
const { system, add, start } = useSystem();

const quarantinedIs = (count: number) =>
  until(
    async () => (await workerMetric(system, "edgeseal_quarantined_values")) === count,
    `${count} in quarantine`,
  );
const isReported = async () =>
  (await system.api.call("GET /stats")).faults.some(({ code }) => code === "quarantined_values");

/** Leaves the client away with "before" in its inbox, and has a new worker find its record damaged. */
async function damage(name: string, sender: Client) {
  const { text: credential } = await system.addCredential(name);
  const client = await start(credential, IN_MEMORY);
  await (await client.subscribe(`commands/${name}/#`, () => {}, { durable: true })).unsubscribe({
    keep: true,
  });
  await client.close();
  await sender.publish(`commands/${name}/x`, "before");

  const [redis, key] = [system.redis(), keyFor(keys.clients, name)];
  const sound = (await redis.hgetBuffer(key, name)) as Buffer;
  const damaged = Buffer.from(sound);
  damaged[damaged.length >> 1] ^= 1;
  await redis.hset(key, name, damaged);
  await system.kill("worker", "SIGTERM");
  await quarantinedIs(1);
  return { credential, putBack: () => redis.hset(key, name, sound) };
}

test("a damaged client is reported, and its inbox is delivered once its record is put back", async () => {
  const sender = await add("dispatcher", "app", IN_MEMORY);
  const { credential, putBack } = await damage("meter", sender);
  await sender.publish("commands/meter/x", "meanwhile");
  await until(async () => (await logged(system, "$events/meter/quarantined")).length > 0, "the event");
  await until(isReported, "the fault");
  expect((await system.cli(["status"])).stdout).toContain("quarantined");
  expect((await system.cli(["client", "list"])).stderr).toContain('"meter" is quarantined');

  await putBack();
  await quarantinedIs(0);
  const given: string[] = [];
  const client = await start(credential, IN_MEMORY);
  await client.subscribe("commands/meter/#", (message) => given.push(message.text()), { durable: true });
  await sender.publish("commands/meter/x", "after");
  await until(() => given.includes("after"), "the inbox to drain");
  expect(given).toEqual(["before", "meanwhile", "after"]);
  await until(async () => !(await isReported()), "the fault to go");
});

test("removing a damaged client by name ends its quarantine, and frees its inbox", async () => {
  await damage("lost", await add("clerk", "app", IN_MEMORY));
  const redis = system.redis();
  const subscriptions = () => redis.hlen(keyFor(keys.subscriptions, "lost"));
  const before = await subscriptions();
  expect(before).toBeGreaterThan(0);
  await system.cli(["client", "remove", "lost"]);
  await quarantinedIs(0);
  await until(async () => (await subscriptions()) === before - 1, "its subscription to go");
  await (await add("lost", "device", IN_MEMORY)).publish("sensors/lost/x", "1");
});
