import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { connect } from "../../edge-client/src/node.ts";
import { parseAccess } from "../../proto/ts/access.ts";
import { type System, startSystem, until } from "../support/system.ts";

const marker = (what: string) => `${what}-${randomBytes(8).toString("hex")}`;
const hidden = {
  topic: marker("topic"),
  reading: marker("reading"),
  header: marker("header"),
  command: marker("command"),
};
const secrets: Uint8Array[] = [];
const captured: Buffer[] = [];

let system: System;
let tap: WebSocketServer;
let invite: string;
let app: { text: string; file: string };

/** Records messages as the gateway sees them: a capture of the TCP bytes would hide them behind WebSocket's mask. */
async function startTap() {
  tap = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  tap.on("connection", (client) => {
    const gateway = new WebSocket(system.gatewayUrl, client.protocol);
    client.pause();
    gateway.on("open", () => client.resume());
    for (const [from, to] of [
      [client, gateway],
      [gateway, client],
    ]) {
      from.on("error", () => {}).on("close", () => to.terminate());
      from.on("message", (message: Buffer) => {
        captured.push(message);
        to.send(message);
      });
    }
  });
  await once(tap, "listening");
  return `ws://127.0.0.1:${tap.address().port}/`;
}

beforeAll(async () => {
  // Compression could hide plain text from the search, in the files and in DUMP.
  system = await startSystem();
  await system.redis().config("SET", "rdbcompression", "no");
  const gateway = await startTap();
  invite = await system.addInvite("door");
  app = await system.addCredential("office", { role: "app" });
  secrets.push(parseAccess(invite).secret, parseAccess(app.text).secret);
  secrets.push(
    Buffer.from(readFileSync(system.folder.masterKey, "utf8").trim(), "hex"),
    Buffer.from(system.adminToken),
  );

  const door = await connect(invite, { gateway, folder: system.dir });
  const office = await connect(app.text, { gateway, storage: "memory" });
  const readings: string[] = [];
  await office.subscribe(`sensors/door/${hidden.topic}`, (message) => readings.push(message.text()));
  await door.subscribe(`commands/door/${hidden.topic}`, () => {}, { durable: true });
  await door.publish(`sensors/door/${hidden.topic}`, hidden.reading, {
    retain: true,
    headers: { note: hidden.header },
  });
  await until(() => readings.includes(hidden.reading), "the reading");
  await door.close();
  await office.publish(`commands/door/${hidden.topic}`, hidden.command);
  await office.close();
});

afterAll(async () => {
  tap?.close();
  await system?.close();
});

function leaksIn(bytes: Buffer): string[] {
  const needles = [...Object.values(hidden), "sensors/", "commands/"].map((text) => Buffer.from(text));
  return [...needles, ...secrets.map((secret) => Buffer.from(secret))]
    .flatMap((needle) => [
      needle,
      ...["hex", "base64", "base64url"].map((form) => Buffer.from(needle.toString(form))),
    ])
    .filter((needle) => bytes.includes(needle))
    .map((needle) => needle.toString("latin1"));
}

test("the search finds what it looks for", () => {
  expect(leaksIn(Buffer.from(`..${hidden.reading}..`))).toEqual([hidden.reading]);
  expect(leaksIn(Buffer.from(app.text))).not.toEqual([]);
});

test("the WebSocket traffic shows names, and no payload, topic or secret", () => {
  const traffic = Buffer.concat(captured);
  expect(traffic.includes("office")).toBe(true);
  expect(leaksIn(traffic)).toEqual([]);
});

test("neither do Redis's values", async () => {
  const redis = system.redis();
  await until(async () => (await redis.keys("*:parcels")).length > 0, "the command to wait in its inbox");
  const names = await redis.keysBuffer("*");
  const dumps = await Promise.all(names.map((name) => redis.dumpBuffer(name)));
  const everything = Buffer.concat([...names, ...dumps.filter(Boolean)]);
  expect(everything.includes("office")).toBe(true);
  expect(leaksIn(everything)).toEqual([]);
});

test("nor its files", async () => {
  await system.redis().save();
  const files = readdirSync(system.folder.redis, { recursive: true }).map((name) =>
    join(system.folder.redis, name),
  );
  const everything = Buffer.concat(
    files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file)),
  );
  expect(everything.includes("office")).toBe(true);
  expect(leaksIn(everything)).toEqual([]);
});

test("after a stop and a start, the log, the clients, the inbox and the retained message are all there", async () => {
  await system.stop();
  await system.start();
  const { lines } = await system.cli(["read", "#", "--json"]);
  expect(lines.map(({ text }) => text).sort()).toEqual([hidden.command, hidden.reading]);

  const door = await connect(invite, { folder: system.dir, gateway: system.gatewayUrl, wait: true });
  const commands: string[] = [];
  await door.subscribe(`commands/door/${hidden.topic}`, (message) => commands.push(message.text()), {
    durable: true,
  });
  await until(() => commands.length, "the command");
  await door.close();
  expect(commands).toEqual([hidden.command]);

  const retained = await system.cli(["sub", "--as", app.file, "sensors/#", "--count", "1", "--json"]);
  expect(retained.lines).toMatchObject([{ from: "door", text: hidden.reading }]);
});
