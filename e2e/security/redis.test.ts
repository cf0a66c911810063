// Someone reads or writes the test's own Redis, without the master key.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Api } from "../../console/api/index.ts";
import { entryId, START } from "../../lib/log/cursor.ts";
import { parseAccess } from "../../proto/ts/access.ts";
import { consoleKeys, keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { type Place, Vault } from "../../proto/ts/vault.ts";
import { reasonName } from "../../proto/ts/wire.ts";
import { logFor, vaultOf } from "../faults/stored.ts";
import { loggedTexts, raises, secretsIn } from "../support/evidence.ts";
import { gatewayRedis } from "../support/false-gateway.ts";
import { mapSome } from "../support/fleet.ts";
import { RawClient } from "../support/raw-client.ts";
import { type System, startSystem, until } from "../support/system.ts";

let system: System;
let redis: Redis;
let officeCredential: string;

// With one partition, values that are swapped differ in nothing but their field.
const own = (template: string) => keyOf(template, 0);

beforeAll(async () => {
  // A lease that lapsed on a busy machine would end the sessions, and a raw client does not start another.
  system = await startSystem({ env: { EDGESEAL_PARTITIONS: "1", EDGESEAL_LEASE: "20s" } });
  redis = system.redis();
  await redis.config("SET", "rdbcompression", "no");
  officeCredential = (await system.addCredential("office", { role: "app" })).text;
});

afterAll(() => system?.close());

const read = async (key: string, field: string | Buffer) => (await redis.hgetBuffer(key, field)) as Buffer;
/** So that it reads everything from Redis again. */
async function restartWorker(): Promise<void> {
  await system.kill("worker", "SIGTERM");
  const owned = async () => (await system.metrics("worker")).sum("edgeseal_partitions", { state: "owned" });
  await until(owned, "the new worker to take the partition");
  await until(async () => (await answerTo(officeCredential)) === "welcome", "the gateway to hear of that");
}
const hint = (change: pb.Change.$Properties) =>
  redis.xadd(own(keys.changes), "*", keys.entryField, Buffer.from(pb.Change.encode(change).finish()));
/** The count is read before the write, since the worker may find the value without being told. */
const plant = (key: string, field: string, value: Buffer, change: pb.Change.$Properties) =>
  raises(system, "edgeseal_damaged_values_total", {}, async () => {
    await redis.hset(key, field, value);
    await hint(change);
  });

async function as<Result>(credential: string, act: (client: RawClient) => Promise<Result>): Promise<Result> {
  const client = await RawClient.connect(credential);
  return act(client).finally(() => client.close());
}

const command = (topic: string, text: string, retain = false) =>
  as(officeCredential, (office) => office.publish(topic, text, { retain }));

/** What a subscription is given before a last command, which is sent now. */
function inboxOf(credential: string, durable = true): Promise<string[]> {
  return as(credential, async (client) => {
    await client.subscribe({ filter: `commands/${client.access.name}/#`, durable });
    await command(`commands/${client.access.name}/last`, "last");
    const texts = () =>
      client.inbox.delivery.map(({ record }) => String(Buffer.from(record.content.payload)));
    await until(() => texts().includes("last"), "the last command");
    return texts().slice(0, -1);
  });
}

async function subscriber(name: string, role = "device", filter = `commands/${name}/#`) {
  const credential = (await system.addCredential(name, { role })).text;
  const { id } = await as(credential, (client) => client.subscribe({ filter, durable: true }));
  return { credential, subscription: Buffer.from(id) };
}

/** The field of a subscription's stored label and parcel. Other tests' deliveries may be stored meanwhile. */
function storedFor(subscription: Buffer): Promise<Buffer> {
  const key = own(keys.labels);
  const isFor = (field: string, sealed: Buffer) => {
    try {
      const { subscriptions } = pb.Label.decode(vaultOf(system).open([key, field], sealed));
      return subscriptions.some((id) => subscription.equals(id));
    } catch {
      // A test has swapped it.
      return false;
    }
  };
  return until(async () => {
    const found = Object.entries(await redis.hgetallBuffer(key)).find((label) => isFor(...label));
    return found && Buffer.from(found[0]);
  }, "the delivery to be stored");
}

async function swap(key: string, one: string | Buffer, other: string | Buffer): Promise<void> {
  await redis.hset(key, one, await read(key, other), other, await read(key, one));
}

async function answerTo(credential: string, changes = {}): Promise<string> {
  const client = await RawClient.open(credential, changes);
  const handshake = client.sendHello();
  await until(() => client.inbox.welcome[0] ?? client.inbox.notice[0], "an answer");
  await client.close();
  const reason = client.inbox.notice[0]?.reason ?? handshake.finish(client.inbox.welcome[0])?.welcome.refusal;
  return reason ? reasonName(reason) : "welcome";
}

/** The best that can be done without the master key: the right format and key id, under another key. */
function counterfeit(place: Place, plaintext: Uint8Array, genuine: Buffer): Buffer {
  const sealed = new Vault(randomBytes(32)).seal(place, plaintext);
  return Buffer.concat([genuine.subarray(0, 9), sealed.subarray(9)]);
}

describe("a reader of Redis, its disk or its backups", () => {
  test("can see the same metadata, and cannot read topics, payloads or secrets", async () => {
    const hidden = Object.fromEntries(
      ["topic", "payload", "attribute", "filter"].map((what) => [what, randomBytes(12).toString("hex")]),
    );
    await system.api.call("PUT /roles/:name", {
      name: "watched-role",
      body: { publish: [], subscribe: [`commands/{client}/#`, `${hidden.filter}/#`] },
    });
    const { credential, subscription } = await subscriber("watched", "watched-role");
    await system.api.call("PATCH /clients/:name", {
      name: "watched",
      body: { attributes: { site: hidden.attribute } },
    });
    await system.api.call("PUT /consumers/:name", { name: "follower", body: { filter: hidden.filter } });
    const { token } = await system.api.call("POST /tokens", { body: { name: "reader", scopes: ["read"] } });
    await command(`commands/watched/${hidden.topic}`, hidden.payload, true);
    await storedFor(subscription);

    const names = await redis.keysBuffer("*");
    const values = await Promise.all(names.map((name) => redis.dumpBuffer(name)));
    const secrets = {
      ...hidden,
      secret: parseAccess(credential).secret,
      token: token.slice(-64),
      masterKey: Buffer.from(readFileSync(system.folder.masterKey, "utf8").trim(), "hex"),
      clientName: "watched",
      roleName: "watched-role",
    };
    const everything = Buffer.concat([...names, ...values.filter(Boolean)]);
    expect(secretsIn(everything, secrets)).toEqual(["clientName", "roleName"]);
  });

  test("cannot connect as a client", async () => {
    const { text } = await system.addCredential("copied");
    const record = await read(own(keys.clients), "copied");
    const guesses = Array.from({ length: record.length - 31 }, (_, at) => record.subarray(at, at + 32));
    const answers = await mapSome(guesses, 16, (secret) => answerTo(text, { secret }));
    expect(new Set(answers)).toEqual(new Set(["unknown_client"]));
    expect(await answerTo(text)).toBe("welcome");
  });
});

describe("a writer of Redis", () => {
  test("can destroy state or roll it back, and so undo a revocation", async () => {
    const { text } = await system.addCredential("undone");
    const before = await read(own(keys.clients), "undone");
    await system.api.call("POST /clients/:name/revoke", { name: "undone" });
    await until(async () => (await answerTo(text)) === "revoked", "the revocation");
    await redis.hset(own(keys.clients), "undone", before);
    await hint({ clients: ["undone"] });
    await until(async () => (await answerTo(text)) === "welcome", "the older record");
    await redis.hdel(own(keys.clients), "undone");
    await hint({ clients: ["undone"] });
    await until(async () => (await answerTo(text)) === "unknown_client", "the record's loss");
  });

  test("cannot forge a client", async () => {
    const key = own(keys.clients);
    const genuine = await read(key, "office");
    const { secret } = parseAccess(officeCredential);
    const state = pb.ClientState.CLIENT_STATE_ACTIVE;
    const record = (name: string) =>
      Buffer.from(
        pb.ClientRecord.encode({ id: randomBytes(16), name, state, role: "app", suite: 1, secret }).finish(),
      );
    const forgeries = {
      plain: record("plain"),
      rekeyed: counterfeit([key, "rekeyed"], record("rekeyed"), genuine),
      moved: genuine,
    };
    for (const [name, value] of Object.entries(forgeries)) {
      await plant(key, name, value, { clients: [name] });
      expect(await answerTo(officeCredential, { name })).toBe("unknown_client");
      await expect(system.api.call("GET /clients/:name", { name })).rejects.toMatchObject({
        problem: { status: 409, code: "quarantined" },
      });
      // Removing a record that never opened reloads its partition. Wait for that, or it would end a later session.
      await as(officeCredential, async (office) => {
        await redis.hdel(key, name);
        await hint({ clients: [name] });
        expect(reasonName((await office.next("notice")).reason)).toBe("session_lost");
      });
    }
  });

  test("cannot forge a role", async () => {
    const put = (name: string, filter: string) =>
      system.api.call("PUT /roles/:name", { name, body: { publish: [filter], subscribe: [] } });
    await put("wide", "#");
    await put("narrow", "narrow/#");
    const { text } = await system.addCredential("climber", { role: "narrow" });
    const wide = await read(keys.roles, "wide");
    const plain = Buffer.from(pb.Role.encode({ name: "narrow", publish: ["#"] }).finish());
    for (const forgery of [wide, plain, counterfeit([keys.roles, "narrow"], plain, wide)]) {
      await plant(keys.roles, "narrow", forgery, { roles: true });
      expect(await as(text, (client) => client.publish("commands/all/open", "now"))).toBe("forbidden");
    }
    await redis.hdel(keys.roles, "narrow");
  });

  test("cannot forge an API token", async () => {
    const issue = async (name: string, scope: "admin" | "stats") =>
      (await system.api.call("POST /tokens", { body: { name, scopes: [scope] } })).token;
    const [strong, weak] = [await issue("strong", "admin"), await issue("weak", "stats")];
    const scopesOf = (token: string) =>
      new Api(system.consoleUrl, token).call("GET /session").then(
        ({ scopes }) => scopes,
        ({ problem }) => problem.status,
      );
    expect([await scopesOf(strong), await scopesOf(weak)]).toEqual([["admin"], ["stats"]]);
    await swap(consoleKeys.tokens, "strong", "weak");
    expect([await scopesOf(weak), await scopesOf(weak.replace("weak", "strong"))]).toEqual([401, 401]);
  });

  test("cannot forge a message", async () => {
    const { credential } = await subscriber("told");
    await command("commands/told/do", "genuine");
    const log = logFor(system, "office", 1);
    const { key } = log;
    const content = { topic: "commands/told/do", payload: Buffer.from("forged") };
    const batch = Buffer.from(pb.LogBatch.encode({ records: [{ sender: "office", content }] }).finish());
    const entries = await log.forward(START, "+", 1000);
    const { end, sealed: genuine } = entries[entries.length - 1];
    // Ahead of any event that the worker logs meanwhile.
    const timeMs = Date.now() + 60_000;
    let { sequence } = end;
    // Every entry again, as a replay, and then two that are made up.
    const replays = entries.map(
      ({ sealed }) =>
        () =>
          sealed,
    );
    for (const make of [...replays, () => batch, (id: string) => counterfeit([key, id], batch, genuine)]) {
      const id = entryId({ timeMs, sequence: ++sequence, records: 0 });
      await redis.xadd(key, id, keys.entryField, make(id));
    }
    await restartWorker();
    expect(await inboxOf(credential)).toEqual(["genuine"]);
    expect(await loggedTexts(system, "commands/told/do")).toEqual(["genuine"]);
    expect((await system.metrics("worker")).sum("edgeseal_damaged_values_total")).toBeGreaterThan(
      entries.length,
    );
  });

  test("cannot forge a subscription", async () => {
    const key = own(keys.subscriptions);
    const spy = await subscriber("spy");
    const victim = await subscriber("victim");
    await command("commands/victim/do", "for the victim");
    await storedFor(victim.subscription);
    // The spy's own subscription, under the id that the victim's deliveries are addressed to.
    await swap(key, spy.subscription, victim.subscription);
    await restartWorker();
    expect(await inboxOf(spy.credential)).toEqual([]);
    expect((await system.metrics("worker")).sum("edgeseal_damaged_values_total")).toBeGreaterThanOrEqual(2);
  });

  test.for(["parcels", "labels"] as const)(
    "cannot steer a delivery to a client that may not have it, by swapping %s",
    async (hash) => {
      const names = [`${hash}-one`, `${hash}-other`];
      const [credentials, fields]: [string[], Buffer[]] = [[], []];
      for (const name of names) {
        const { credential, subscription } = await subscriber(name);
        await command(`commands/${name}/do`, `for ${name}`);
        credentials.push(credential);
        fields.push(await storedFor(subscription));
      }
      await swap(own(keys[hash]), fields[0], fields[1]);
      await restartWorker();
      for (const credential of credentials) expect(await inboxOf(credential)).toEqual([]);
    },
  );

  test("cannot steer a delivery by rolling back a subscription that its role no longer allows", async () => {
    const allow = (...subscribe: string[]) =>
      system.api.call("PUT /roles/:name", { name: "shrinking", body: { publish: [], subscribe } });
    await allow("commands/#");
    const { credential, subscription } = await subscriber("demoted", "shrinking", "commands/#");
    const stored = await read(own(keys.subscriptions), subscription);
    await allow("commands/{client}/#");
    const removed = async () => !(await redis.hexists(own(keys.subscriptions), subscription));
    await until(removed, "the subscription's removal");

    await redis.hset(own(keys.subscriptions), subscription, stored);
    await restartWorker();
    await until(removed, "its removal again");
    await as(credential, async (client) => {
      client.control({
        subscribes: [{ handle: 1, filter: "commands/#", durable: true, resumeId: subscription }],
      });
      expect(reasonName((await client.next("ended")).reason)).toBe("forbidden");
    });
  });
});

describe("the gateway's Redis user", () => {
  test("is the one that `up` gives the gateway", async () => {
    const clients = String(await redis.client("LIST")).split("\n");
    const users = (pattern: RegExp) => clients.filter((line) => pattern.test(line)).length;
    expect(users(/ user=gateway\b/)).toBeGreaterThanOrEqual(2);
    const commandLine = readFileSync(`/proc/${system.pids("gateway")[0]}/cmdline`, "utf8");
    expect(commandLine).toContain(system.folder.gatewayPassword);
    expect(commandLine).not.toContain(system.folder.redisPassword);
    expect(commandLine).not.toContain(system.folder.masterKey);
  });

  test("is confined by ACL to the ingress streams and the gateways' replies", async ({ onTestFinished }) => {
    const gateway = gatewayRedis(system);
    onTestFinished(() => gateway.disconnect());
    const answer = (line: string) => {
      const [name, ...rest] = line.split(" ");
      return gateway.call(name, ...rest).then(
        () => "allowed",
        ({ message }) => (message.startsWith("NOPERM") ? "refused" : message),
      );
    };
    const ingress = [own(keys.ingressControl), own(keys.ingressData)];
    const everyKey = [...Object.values(keys), ...Object.values(consoleKeys)].map(own);
    const others = everyKey.filter((key) => !ingress.includes(key));
    const refused = [
      ...others.map((key) => `XADD ${key} * v x`),
      ...others.filter((key) => key !== keys.format).map((key) => `HGET ${key} office`),
      ...[...others, ...ingress].flatMap((key) => [`DEL ${key}`, `DUMP ${key}`, `XRANGE ${key} - +`]),
      `HSET ${keys.format} partitions 2`,
      `XTRIM ${ingress[0]} MAXLEN 0`,
      `SPUBLISH ${keys.announcements} x`,
      `SPUBLISH ${keyOf(keys.replies, "0123456789abcdef")} x`,
      `SPUBLISH ${keys.workerStatus} x`,
      `SSUBSCRIBE ${keys.workerStatus}`,
      ...["KEYS *", "SCAN 0", "EVAL return 0", "CONFIG GET dir", "ACL LIST", "CLIENT LIST", "SELECT 1"],
      ...["MONITOR", "SAVE", "FLUSHALL", "PSUBSCRIBE *", "SCRIPT FLUSH"],
    ];
    for (const line of refused) expect([line, await answer(line)]).toEqual([line, "refused"]);
    const allowed = [...ingress.map((key) => `XADD ${key} * v x`), `HGET ${keys.format} partitions`];
    for (const line of allowed) expect([line, await answer(line)]).toEqual([line, "allowed"]);
  });
});
