// npx tsx e2e/pinned/make.ts NAME
// Records what this build stores and says, in e2e/pinned/NAME/. Its keys belong to a system that it then removes.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../edge-client/src/node.ts";
import { keyId } from "../../edge-client/src/protocol/handshake.ts";
import constants from "../../proto/constants.json" with { type: "json" };
import { helloPrefix, newFrame, splitFrames } from "../../proto/ts/frames.ts";
import { parseKeyFile } from "../../proto/ts/key-ring.ts";
import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { suites } from "../../proto/ts/suites.ts";
import { Vault } from "../../proto/ts/vault.ts";
import { wire } from "../../proto/ts/wire.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { BadLink } from "../support/bad-link.ts";
import { launchBrowser } from "../support/browser.ts";
import { logged } from "../support/evidence.ts";
import { RawClient } from "../support/raw-client.ts";
import { type System, startSystem, until } from "../support/system.ts";
import { pinnedHandshake } from "./handshake.ts";
import { saveDatabases } from "./indexeddb.ts";

const base64 = (bytes: Uint8Array | string) => Buffer.from(bytes).toString("base64");
const TRANSIENT = /:(lease|workers|changes|ingress:\w+|console:history:.*)$/;

/** An enrolled device with an inbox, and with three messages that it could not send. */
async function leaveDevice(system: System) {
  const body = { publish: ["sites/{site}/#"], subscribe: ["commands/{client}/#"] };
  await system.api.call("PUT /roles/:name", { name: "kiosk", body });
  const link = await BadLink.before(system.gatewayUrl);
  const folder = join(system.dir, "device");
  const invite = await system.addInvite("door", { role: "kiosk", attributes: { site: "north" } });
  const door = await connect(invite, { folder, gateway: link.url });
  await door.subscribe("commands/door/#", () => {}, { durable: true });
  await door.publish("sites/north/state", { open: true }, { retain: true });
  link.down();
  await door.enqueue("sites/north/unsent", "café ☕", { headers: { unit: "cups" }, timeMs: 1e12 });
  await door.enqueue("sites/north/unsent", Uint8Array.of(0, 255));
  await door.enqueue("sites/north/unsent", { celsius: 21.5 });
  await door.close();
  await link.close();
  const paths = readdirSync(folder, { recursive: true }).map(String);
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, base64(readFileSync(join(folder, path)))]));
}

/** The same in a browser, of the same role: an identity, and two messages that it could not send. */
async function leaveBrowser(system: System) {
  const link = await BadLink.before(system.gatewayUrl);
  const invite = await system.addInvite("tablet", { role: "kiosk", attributes: { site: "east" } });
  const browser = await launchBrowser("chromium");
  try {
    const page = await browser.newPage();
    // Any document of the console's origin will do, but its policy allows no WebAssembly.
    await page.setBypassCSP(true);
    await page.goto(`${system.consoleUrl}/sdk/NOTICES.txt`);
    await page.evaluate(`import("./edgeseal.js").then(async ({ connect }) => {
      window.client = await connect(${JSON.stringify(invite)}, { gateway: "${link.url}" });
    })`);
    link.down();
    await page.evaluate(`client
      .enqueue("sites/east/unsent", "thé 🍵", { headers: { unit: "pots" }, timeMs: 1e12 })
      .then(() => client.enqueue("sites/east/unsent", Uint8Array.of(255, 0)))
      .then(() => client.close())`);
    return { invite, databases: await saveDatabases(page) };
  } finally {
    await browser.close();
    await link.close();
  }
}

async function backUp(system: System) {
  await system.cli(["backup", "pinned.backup"]);
  return { base64: base64(readFileSync(join(system.dir, "pinned.backup"))).match(/.{1,100}/g) };
}

/** As commands that would write it again: a name, a key, and the rest in base64. */
async function dumpRedis(system: System): Promise<string[]> {
  const redis = system.redis();
  const commands: string[] = [];
  for (const key of (await redis.keys("*")).filter((key) => !TRANSIENT.test(key)).sort()) {
    const rows =
      (await redis.type(key)) === "stream"
        ? (await redis.xrangeBuffer(key, "-", "+")).map((entry) => ["XADD", key, ...entry.flat().map(base64)])
        : [["HSET", key, ...(await redis.hscanBuffer(key, 0, "COUNT", 1000))[1].map(base64)]];
    commands.push(...rows.map((row) => row.join(" ")));
  }
  return commands;
}

/** A worker forgets a mark after 30 days, so these are dated a century ahead. Of two like fields, the last counts. */
async function postdateMarks(system: System, masterKey: string): Promise<void> {
  const [redis, vault] = [system.redis(), new Vault(() => parseKeyFile(masterKey))];
  const later = pb.Mark.encode({ usedAtMs: Date.now() + 36_500 * 86_400_000 }).finish();
  for (const key of await redis.keys(keyOf(keys.marks, "*"))) {
    for (const field of await redis.hkeysBuffer(key)) {
      const mark = vault.open([key, field], (await redis.hgetBuffer(key, field)) as Buffer);
      await redis.hset(key, field, vault.seal([key, field], Buffer.concat([mark, later])));
    }
  }
}

async function fillStore(system: System, office: string) {
  const { api } = system;
  await system.addCredential("gone");
  await api.call("POST /clients/:name/revoke", { name: "gone" });
  const { token } = await api.call("POST /tokens", {
    body: { name: "reader", scopes: ["read"], read: ["sites/#"] },
  });
  await api.call("PUT /consumers/:name", { name: "archive", body: { filter: "commands/#", start: "now" } });
  // fetch() refuses port 9 without connecting, so this sink stays where it is, here and in the test.
  const { secret: sinkSecret } = await api.call("PUT /sinks/:name", {
    name: "hook",
    body: { type: "webhook", url: "http://edge:word@127.0.0.1:9/in", start: "now", whenBehind: "block" },
  });
  const client = await RawClient.connect(office);
  await client.publish("commands/door/lock", "now");
  await client.publish("$refused", "");
  await client.close();

  // Until the worker has nothing more to write.
  await until(async () => (await logged(system, "$events/office/refused")).length, "the refusal's event");
  await until(async () => (await logged(system, "$events/office/offline")).length, "the last event");
  const masterKey = readFileSync(system.folder.masterKey, "utf8").trim();
  await postdateMarks(system, masterKey);
  return {
    masterKey,
    office,
    token,
    sinkSecret,
    stream: base64(client.stream),
    suites: suites.map(({ id, name }) => `${id} ${name}`),
    messages: await logged(system, "#"),
    redis: await dumpRedis(system),
  };
}

async function converse(office: string) {
  const client = await RawClient.open(office);
  const { name, secret } = client.access;
  const ephemeral = randomBytes(32);
  const head = Buffer.concat([
    newFrame(wire.FrameKind.FRAME_KIND_HELLO, constants.helloBytes).subarray(0, 4),
    helloPrefix({ suite: 1, session: 0x01020304, keyId: keyId(secret), name }),
  ]);
  const handshake = pinnedHandshake(head, secret, ephemeral);
  const heard: Uint8Array[] = [];
  client.socket.on("message", (message: Buffer) => heard.push(...(splitFrames(message) ?? [])));
  client.socket.send(handshake.hello);
  client.session = handshake.finish(await client.next("welcome"));

  const said: { plaintext: string; frame: string; answer: string }[] = [];
  async function say(plaintext: Uint8Array, frame: Uint8Array, answer: keyof RawClient["inbox"]) {
    said.push({ plaintext: base64(plaintext), frame: base64(frame), answer });
    client.socket.send(frame);
    await client.next(answer);
  }
  const control = (fields: wire.ClientControl.$Properties, answer: "ready" | "subscribed") =>
    say(wire.ClientControl.encode(fields).finish(), client.session.sealControl(fields), answer);
  await control({ confirm: {} }, "ready");
  await control({ subscribes: [{ handle: 1, filter: "echo/+" }] }, "subscribed");
  const message = client.message({
    topic: "echo/one",
    payload: Buffer.from("hello"),
    contentType: "text/plain",
  });
  await say(message, client.session.sealData([message]), "delivery");
  await client.close();
  return { ephemeral: base64(ephemeral), hello: base64(handshake.hello), said, heard: heard.map(base64) };
}

const [name] = process.argv.slice(2);
if (!/^\w[\w.-]*$/.test(name ?? ""))
  throw new Error("name the release, as in: npx tsx e2e/pinned/make.ts v1");
const folder = fromRoot("e2e/pinned", name);
const system = await startSystem({ env: { EDGESEAL_PARTITIONS: "2", EDGESEAL_INBOX_AGE: "36500d" } });
try {
  const office = (await system.addCredential("office", { role: "app" })).text;
  const outbox = await leaveDevice(system);
  const browser = await leaveBrowser(system);
  const store = await fillStore(system, office);
  const backup = await backUp(system);
  const fixtures = { outbox, browser, store, backup, conversation: await converse(office) };
  mkdirSync(folder, { recursive: true });
  for (const [file, fixture] of Object.entries(fixtures))
    writeFileSync(join(folder, `${file}.json`), JSON.stringify(fixture, null, 2));
} finally {
  await system.close();
}
const tool = (program: string, ...args: string[]) =>
  execFileSync(fromRoot("node_modules/.bin", program), args, { cwd: fromRoot(), stdio: "inherit" });
tool("buf", "build", "proto", "--exclude-source-info", "-o", `${folder}/schemas.image#format=json`);
tool("biome", "format", "--write", folder);
