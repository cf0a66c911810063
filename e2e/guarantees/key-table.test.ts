// Holds proto/redis/keys.json to what a system really keeps, and backup to the table.
import type { Redis } from "ioredis";
import { beforeAll, expect, test } from "vitest";
import { copyStore } from "../../cli/src/backup/copy.ts";
import { startPickyWebhook } from "../../console/test/picky-webhook.ts";
import { connect } from "../../edge-client/src/node.ts";
import { consoleKeys, type KeySpec, keys, keyTable, specOf } from "../../proto/ts/redis.ts";
import { vaultOf } from "../faults/stored.ts";
import { useSystem } from "../support/sdk-fixture.ts";
import { until } from "../support/system.ts";

const { system } = useSystem();
let redis: Redis;

/** Uses every feature that stores something, and waits until each row of the table has a key. */
beforeAll(async () => {
  const { api } = system;
  redis = system.redis();
  const join = async (name: string, role: string) =>
    connect((await system.addCredential(name, { role })).text, { storage: "memory" });
  const [door, office] = [await join("door", "device"), await join("office", "app")];
  await api.call("PUT /roles/:name", { name: "viewer", body: { publish: [], subscribe: ["#"] } });
  await api.call("POST /tokens", { body: { name: "reporting", scopes: ["read"] } });
  await api.call("PUT /consumers/:name", { name: "billing", body: {} });
  const hook = await startPickyWebhook();
  await api.call("PUT /sinks/:name", {
    name: "hook",
    body: { type: "webhook", url: hook.url, filter: "hook", whenBehind: "block" },
  });
  for (const text of ["taken", "poison"]) await office.publish("hook", text);
  await api.call("PUT /alerts/:name", { name: "quiet", body: { filter: "#", silentMs: 3_600_000 } });
  await api.call("PUT /alerts/:name", { name: "cold", body: { filter: "#", field: "value", below: 0 } });
  await door.publish("sensors/door/celsius", -5);
  await door.publish("sensors/door/state", "shut", { retain: true });
  await door.subscribe("commands/door/ask", (request) => request.reply("yes"));
  await office.request("commands/door/ask", "shut?");
  // One acknowledged delivery stores a cursor, and the next stays in the inbox.
  const inbox = await door.subscribe("commands/door/lock", () => {}, { durable: true });
  const { id } = await api.call("POST /messages", { body: { topic: "commands/door/lock", text: "first" } });
  await until(async () => (await api.call("GET /deliveries", { query: { id } })).delivered, "the delivery");
  await inbox.unsubscribe({ keep: true });
  await api.call("POST /messages", {
    body: { topic: "commands/door/lock", text: "now" },
    idempotencyKey: "k",
  });
  await Promise.all([door.close(), office.close()]);

  await api.call("PUT /device-pages", { query: { role: "device" }, body: { title: "Door" } });

  const { link } = await api.call("POST /groups", { body: { name: "kiosks" } });
  await (await connect(link, { storage: "memory" })).close();

  // These are there only during an import, a rotation or an archive's failure, or until the worker has logged them.
  const passing = [
    consoleKeys.imports,
    consoleKeys.archiveFailure,
    keys.rotationLock,
    keys.audit,
    keys.sharedAudit,
  ];
  let missing = keyTable.filter(({ name }) => !passing.includes(name));
  await until(
    async () => {
      const present = (await redis.keys("*")).map(specOf);
      missing = missing.filter((spec) => !present.includes(spec));
      return missing.length === 0 && !present.some((spec) => passing.includes(spec?.name));
    },
    () => `the system to write ${missing.map(({ name }) => name)}`,
  );
  return hook.close;
});

/** Each field of a hash, or each entry's id in a stream, with its value. */
async function valuesOf(key: string, { type }: KeySpec): Promise<[Buffer, Buffer][]> {
  if (type === "stream")
    return (await redis.xrangeBuffer(key, "-", "+")).map(([id, [, value]]) => [id, value]);
  if (type !== "hash") return [];
  const [[, fields], [, values]] = await redis.multi().hkeysBuffer(key).hvalsBuffer(key).exec();
  return fields.map((field, index) => [field, values[index]]);
}

async function keysInBackup(table?: KeySpec[]): Promise<string[]> {
  const found = new Set<string>();
  for await (const { fields, entries } of copyStore(
    redis,
    16,
    { path: "", vault: vaultOf(system) },
    { table },
  ))
    found.add((fields ?? entries).key);
  return [...found];
}

test("every key in Redis is in the table, with its type", async () => {
  for (const key of await redis.keys("*")) expect(specOf(key)?.type, key).toBe(await redis.type(key));
});

test("a value opens under the master key if the table says that it is sealed, and not otherwise", async () => {
  const vault = vaultOf(system);
  const opens = (key: string, field: Buffer, value: Buffer): boolean => {
    try {
      return Boolean(vault.open([key, field], value));
    } catch {
      return false;
    }
  };
  for (const key of await redis.keys("*")) {
    const spec = specOf(key);
    for (const [field, value] of await valuesOf(key, spec)) {
      const sealed = spec.sealed && !spec.plainFields?.includes(`${field}`);
      expect(opens(key, field, value), `${key} ${field}`).toBe(sealed);
    }
  }
});

test("a backup holds just the keys that the table says, and the format last", async () => {
  const copied = await keysInBackup();
  const wanted = (await redis.keys("*")).filter((key) => specOf(key).backedUp);
  expect(copied.toSorted()).toEqual(wanted.sort());
  expect(copied.at(-1)).toBe(keys.format);
});

test("a new row is backed up with no other change, or fails the backup if it cannot be", async () => {
  const row = (name: string, type = "hash"): KeySpec => ({ name, type, sealed: false, backedUp: true });
  const added = ["es:{3}:new", "es:{meta}:new"];
  try {
    for (const key of added) await redis.hset(key, "field", "value");
    expect(added.map(specOf)).toEqual([undefined, undefined]);
    expect(await keysInBackup([...keyTable, row("es:{%}:new"), row("es:{meta}:new")])).toEqual(
      expect.arrayContaining(added),
    );
  } finally {
    await redis.del(added);
  }
  for (const spec of [row("es:{%}:new", "zset"), row("es:{meta}:new:%")])
    await expect(keysInBackup([...keyTable, spec])).rejects.toThrow(spec.name);
});
