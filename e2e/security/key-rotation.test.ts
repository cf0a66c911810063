// One rotation under traffic, with two workers and two consoles, and what holds after it.
import { spawn } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectOwnClient } from "../../console/src/publish/own-client.ts";
import { connect } from "../../edge-client/src/node.ts";
import { vaultOf } from "../../lib/store/key-file.ts";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { keyIdOf } from "../../proto/ts/vault.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { textsIn, workerMetric } from "../faults/stored.ts";
import { keepSending, keyIdsOfHashes } from "../support/rotation.ts";
import { EVERY, reach, useSystem } from "../support/sdk-fixture.ts";
import { startSecondConsole } from "../support/second-console.ts";
import { Running, System } from "../support/system.ts";
import { startReceiver } from "../support/webhook-receiver.ts";

const { system, start, add } = useSystem({ flags: ["--workers", "2"] });
/** Between one sender's messages. */
const PAUSE_MS = 60;
const oldKeyFile = join(system.dir, "old.key");
const recordKey = (name: string) => keyOf(keys.clients, partitionOf(name, 16));

async function secretOf(name: string): Promise<string> {
  const sealed = await system.redis().hgetBuffer(recordKey(name), name);
  const record = pb.ClientRecord.decode(
    vaultOf(system.folder.masterKey).open([recordKey(name), name], sealed),
  );
  return Buffer.from(record.secret).toString("hex");
}

test("it runs under traffic with nothing lost or doubled, and renews or lists every secret", async () => {
  const { api } = system;
  const second = await startSecondConsole(system);
  const hook = await startReceiver();
  const sink = await api.call("PUT /sinks/:name", {
    name: "hook",
    body: { type: "webhook", url: hook.url, filter: "sensors/meter/n" },
  });
  hook.secret = sink.secret;
  const meter = await start(await system.addInvite("meter"));
  const office = await add("office", "app");
  await system.addInvite("unused");
  const sleeper = await start(await system.addInvite("sleeper"), { namespace: "sleeper" });
  await (await sleeper.subscribe("commands/sleeper/#", () => {}, { durable: true })).unsubscribe({
    keep: true,
  });
  await sleeper.close();
  await office.publish("commands/sleeper/wake", "waited");
  for (const topic of ["state/kept", "state/replaced"])
    await office.publish(topic, "before", { retain: true });
  const keyed = { body: { topic: "keyed", text: "once" }, idempotencyKey: "k" };
  const { id } = await api.call("POST /messages", keyed);
  const change = { body: { name: "keyed", scopes: ["stats" as const] }, idempotencyKey: "k" };
  const made = await api.call("POST /tokens", change);
  const [requests, heard] = [[], []];
  await office.subscribe("sensors/meter/n", (message) => void heard.push(message.text()), { durable: true });
  const asked = await add("asked");
  await asked.subscribe("commands/asked/#", (request) => void requests.push(request));
  const answer = office.request("commands/asked/slowly", "?", { timeoutMs: 120_000 });
  await expect.poll(() => requests, EVERY).toHaveLength(1);
  const before = { meter: await secretOf("meter"), sleeper: await secretOf("sleeper") };
  copyFileSync(system.folder.masterKey, oldKeyFile);
  await system.cli(["backup", "before.backup"]);

  const senders = {
    "sensors/meter/n": keepSending((text) => meter.publish("sensors/meter/n", text), PAUSE_MS),
    app: keepSending((text) => office.publish("app", text), PAUSE_MS),
    // A console whose session is being renewed refuses before it sends, so asking again is safe.
    rest: keepSending(async (text) => {
      const publish = () => second.api.call("POST /messages", { body: { topic: "rest", text } });
      const refused = (error) =>
        error.message.includes("nothing was published") ? false : Promise.reject(error);
      while (!(await publish().catch(refused)));
    }, PAUSE_MS),
  };
  const { stdout, stderr } = await system.cli(["key", "rotate"]);
  expect(stdout).toBe("credential asked\ncredential office\ninvite unused\n");
  expect(stderr).toContain("2 enrolled clients");
  expect(stderr).not.toContain("Copy the key file");

  for (const [topic, stop] of Object.entries(senders)) {
    const sent = await stop();
    expect(sent.length).toBeGreaterThan(10);
    expect(await textsIn(system, topic)).toEqual(sent);
    if (topic !== "sensors/meter/n") continue;
    await expect.poll(() => heard, EVERY).toEqual(sent);
    await expect.poll(() => hook.messages.map(({ text }) => text), EVERY).toEqual(sent);
  }
  await requests[0].reply("late");
  expect((await answer).text()).toBe("late");
  expect((await api.call("POST /messages", keyed)).id).toBe(id);
  expect(await api.call("POST /tokens", change)).toEqual(made);
  await office.publish("state/replaced", "after", { retain: true });
  expect(await secretOf("meter")).not.toBe(before.meter);
  expect(await secretOf("sleeper")).toBe(before.sleeper);
  expect(await workerMetric(system, "edgeseal_damaged_values_total")).toBe(0);
  expect((await api.call("GET /stats")).faults).toEqual([]);

  // Nothing may depend on the old key being in a process's memory.
  await system.stop();
  await system.start();
  const got = [];
  const woken = await start(undefined, { namespace: "sleeper" });
  await woken.subscribe("commands/sleeper/#", (message) => void got.push(message.text()), { durable: true });
  await (await add("viewer", "app")).subscribe("state/#", (message) => void got.push(message.text()));
  await expect.poll(() => got.toSorted(), EVERY).toEqual(["after", "before", "waited"]);
  expect(await secretOf("sleeper")).not.toBe(before.sleeper);
  expect(await textsIn(system, "keyed")).toEqual(["once"]);
  const retained = await Promise.all(
    [...Array(16).keys()].map((n) => system.redis().hlen(keyOf(keys.retained, n))),
  );
  expect(retained.reduce((sum, count) => sum + count)).toBe(2);
}, 180_000);

test("the old key opens nothing that is stored or logged since, and is kept for old backups", async () => {
  const redis = system.redis();
  const { id } = vaultOf(system.folder.masterKey).ring.current;
  expect(id).not.toBe(vaultOf(oldKeyFile).ring.current.id);
  expect(await keyIdsOfHashes(redis)).toEqual([id]);
  await (await add("later")).publish("sensors/later/n", "1");
  const [[, [, entry]]] = await redis.xrevrangeBuffer(
    keyOf(keys.log, partitionOf("later", 16)),
    "+",
    "-",
    "COUNT",
    1,
  );
  expect(keyIdOf(entry)).toBe(id);

  const trail = (await textsIn(system, "$audit/key/#")).map((text) => JSON.parse(text));
  expect(trail.map(({ action }) => action)).toEqual(["key.rotate", "key.retire"]);
  expect(trail[0]).toMatchObject({ actor: "$operator", changes: { keyId: { to: id } } });
  const retired = readdirSync(system.folder.secrets).filter((name) => name.startsWith("master.key."));
  expect(retired.map((name) => readFileSync(join(system.folder.secrets, name)))).toEqual([
    readFileSync(oldKeyFile),
  ]);
  expect(statSync(system.folder.masterKey).mode & 0o777).toBe(0o600);
});

test("the old key starts no service, and makes no backup", async () => {
  const flags = [
    ...["--master-key-file", oldKeyFile, "--redis", system.addresses.redis],
    ...["--redis-password-file", system.folder.redisPassword],
  ];
  const node = (name: string) => [process.execPath, fromRoot(`build/js/${name}.js`)];
  for (const [program, ...args] of [
    [fromRoot("build/bin/edgeseal-worker"), "--engine=cpu"],
    [
      ...node("console"),
      "--port=0",
      `--gateway-url=${system.gatewayUrl}`,
      `--admin-token-file=${system.folder.adminToken}`,
    ],
    [...node("followers"), `--inner-gateway-url=${system.gatewayUrl}`],
  ]) {
    const { status, stdout, stderr } = await new Running(spawn(program, [...args, ...flags, "--ops-port=0"]))
      .exited;
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining("another master key")]);
  }
  for (const command of [
    ["backup", "no.backup"],
    ["key", "rotate"],
  ])
    expect((await system.tryCli([...command, ...flags])).stderr).toContain("another master key");
});

test("the old key makes no login, no client and no connection as the console", async () => {
  const old = vaultOf(oldKeyFile);
  const own = await connectOwnClient(old.ring, system.gatewayUrl);
  onTestFinished(() => own.close());
  await reach(own, "stopped");
  expect(own.status).toMatchObject({ error: { code: "secret_replaced" } });

  const login = await fetch(`${system.consoleUrl}/api/v1/session`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ token: system.adminToken }),
  });
  const [name, value] = login.headers.getSetCookie()[0].split(";")[0].split("=");
  const place = ["cookie", "session"] as const;
  const session = vaultOf(system.folder.masterKey).open(place, Buffer.from(value, "base64url"));
  const statusWith = async (cookie: string) =>
    (await fetch(`${system.consoleUrl}/api/v1/session`, { headers: { cookie: `${name}=${cookie}` } })).status;
  expect([await statusWith(value), await statusWith(old.seal(place, session).toString("base64url"))]).toEqual(
    [200, 401],
  );

  const redis = system.redis();
  const { text } = await system.addCredential("forged");
  const record = [recordKey("forged"), "forged"] as const;
  const plaintext = vaultOf(system.folder.masterKey).open(record, await redis.hgetBuffer(...record));
  await redis.hset(...record, old.seal(record, plaintext));
  const hint = Buffer.from(pb.Change.encode({ clients: ["forged"] }).finish());
  await redis.xadd(keyOf(keys.changes, partitionOf("forged", 16)), "*", keys.entryField, hint);
  await expect(connect(text, { storage: "memory" })).rejects.toMatchObject({ code: "unknown_client" });
  await expect(system.api.call("GET /clients/:name", { name: "forged" })).rejects.toThrow("quarantined");
  await system.api.call("DELETE /clients/:name", { name: "forged" });
});

test("a backup restores with the key of its time, and with no other", async () => {
  await system.cli(["backup", "after.backup"]);
  for (const [file, right, wrong] of [
    ["before.backup", oldKeyFile, system.folder.masterKey],
    ["after.backup", system.folder.masterKey, oldKeyFile],
  ]) {
    const copy = new System();
    onTestFinished(() => copy.close());
    const restore = (key: string) => ["restore", join(system.dir, file), "--master-key-file", key];
    expect((await copy.tryCli(restore(wrong))).stderr).toContain("made under another master key");
    await copy.cli(restore(right));
    await copy.start({ flags: ["--master-key-file", right] });
    expect(await textsIn(copy, "keyed")).toEqual(["once"]);
    await expect
      .poll(() => textsIn(copy, "$audit/backup/#"), EVERY)
      .toEqual([expect.stringContaining("backup.restore")]);
    await copy.stop();
  }
});
