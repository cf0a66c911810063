// Every later version must open what the second release stored and said. If a test here fails, mend the code, not the fixture.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Api } from "../../console/api/index.ts";
import { connect, type Message } from "../../edge-client/src/node.ts";
import { parseAccess } from "../../proto/ts/access.ts";
import { HELLO_PREFIX_BYTES } from "../../proto/ts/frames.ts";
import { wire } from "../../proto/ts/wire.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { Driver } from "../conformance/driver.ts";
import { BadLink } from "../support/bad-link.ts";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { C_BUILD, SANITIZED } from "../support/c-client.ts";
import { tap, withGateway } from "../support/device-page.ts";
import { logged, loggedTexts } from "../support/evidence.ts";
import { RelayProcess, Sensor } from "../support/mqtt-sensor.ts";
import { startPython } from "../support/python-client.ts";
import { RawClient } from "../support/raw-client.ts";
import { serveFolder } from "../support/sdk-fixture.ts";
import { System, until } from "../support/system.ts";
import { startReceiver } from "../support/webhook-receiver.ts";
import { bytes, KEEP_FOR_A_CENTURY, place, placeFolder, placeRedis, readFixture } from "./fixtures.ts";
import { pinnedHandshake } from "./handshake.ts";
import { loadDatabases } from "./indexeddb.ts";
import { KEYED_CALLS, READINGS, ROWS, UNSENT } from "./samples.ts";

const fixture = (name: string) => readFixture("v2", name);
const store = fixture("store");
let system: System;
const here = () => ({ gateway: system.gatewayUrl });
const unpack = (name: string) => placeFolder(join(system.dir, name), fixture(name).files);

function startAfter(fill: () => unknown, flags: string[] = []): void {
  beforeAll(async () => {
    system = new System();
    await fill();
    await system.start({ flags, env: KEEP_FOR_A_CENTURY });
  });
  afterAll(() => system?.close());
}

/** Only the archive has the readings, sealed under the first master key. */
async function expectHistory(): Promise<void> {
  const readings = await logged(system, "sensors/logger/#");
  expect(readings.map(({ text, time }) => ({ text, timeMs: Date.parse(time) }))).toEqual(READINGS);
  expect((await system.metrics("worker")).sum("edgeseal_damaged_values_total")).toBe(0);
}

/** What Redis's files and the backup both hold. `laterCommands` were sent after the backup was made. */
function testServer(laterCommands: string[]): void {
  test("the REST API answers as it did", async () => {
    for (const { route, input, answer } of fixture("answers"))
      expect(await system.api.call(route, input), `${route} ${JSON.stringify(input)}`).toMatchObject(answer);
  });

  test("its archive has every reading, in closed spans and open ones", expectHistory);

  test("its token is still confined to its site", async () => {
    const north = new Api(system.consoleUrl, store.tokens.north);
    const { items } = await north.call("GET /messages", { query: { filter: "#", limit: 10_000 } });
    const senders = items.map(({ from }) => from);
    expect(senders).toContain("freezer");
    expect(senders).not.toContain("tablet");
  });

  test("its inbox gives the retained message that was owed, and then each command once", async () => {
    const bell = await connect(store.bell, { storage: "memory", ...here() });
    const office = await connect(store.office, { storage: "memory", ...here() });
    onTestFinished(() => Promise.all([bell.close(), office.close()]).then());
    const received: Message[] = [];
    await bell.subscribe("commands/bell/#", (message) => received.push(message), { durable: true });
    await office.publish("commands/bell/ring", "last");
    await until(() => received.some((message) => message.text() === "last"), "the last command");
    expect(received.map((message) => message.text())).toEqual(["loud", "first", ...laterCommands, "last"]);
    expect(received[0].retained).toBe(true);
  });

  test("its marks tell a resend, and its alerts go on from what they had seen", async () => {
    const freezer = await RawClient.connect(store.freezer.credential, here());
    freezer.stream = bytes(store.freezer.stream);
    const topic = "sites/north/freezer";
    for (const text of ["resent", "-10", "-20"])
      expect(await freezer.publish(topic, text, { capturedAtMs: Date.now() })).toBe("stored");
    await freezer.close();
    expect(await loggedTexts(system, topic)).toEqual(["-11.5", "-10", "-20"]);

    // `warm` was raised and `slow` was waiting, both since the recorded reading.
    const [{ since }] = fixture("answers").find(({ route }) => route === "GET /alerts/open").answer.items;
    for (const name of ["warm", "slow"]) {
      const said = async () =>
        (await loggedTexts(system, `$alerts/${name}/freezer`)).map((text) => JSON.parse(text));
      await until(async () => (await said()).length >= 2, `${name} to be cleared`);
      expect(await said()).toMatchObject([
        { state: "raised", topic, since },
        { state: "cleared", topic, since, value: -20 },
      ]);
    }
  });

  test("its sink sends its dead letter again, and nothing that it had sent", async () => {
    const receiver = Object.assign(await startReceiver(), { secret: store.sinkSecret });
    const body = { type: "webhook", url: receiver.url, filter: "hook" } as const;
    await system.api.call("PUT /sinks/:name", { name: "hook", body });
    await system.api.call("POST /sinks/:name/dead-letters/resend", { name: "hook", body: {} });
    const isSettled = async () => (await system.api.call("GET /sinks")).items[0].deadLetters === 0;
    await until(isSettled, "the dead letter to be sent");
    expect(receiver.messages).toMatchObject([{ from: "clerk", topic: "hook", text: "poison" }]);
  });

  test("its shared consumer takes the acknowledgement of the page that was out", async () => {
    const name = "pool";
    await system.api.call("POST /consumers/:name/ack", { name, body: { cursor: store.takenCursor } });
    const { items } = await system.api.call("GET /consumers/:name/messages", {
      name,
      query: { waitMs: 50_000 },
    });
    expect(items.map(({ text }) => text)).toEqual(["taken too"]);
  });
}

describe("from a backup with an archive, after a rotation", () => {
  startAfter(() => {
    const { keyFile, base64 } = fixture("backup");
    place(system.folder.masterKey, keyFile);
    return system.cli(["restore", "-"], { input: bytes(base64.join("")) });
  });
  testServer([]);
});

describe("from a log that was written after its clock was set back", () => {
  const { keyFile, redis, messages } = fixture("clock");
  startAfter(() => {
    place(system.folder.masterKey, keyFile);
    placeRedis(system.folder.redis, redis);
  }, ["--archive", "none"]);

  test("a read up to a time finds the message whose entry is dated years later", async () => {
    expect(await logged(system, "sensors/#")).toMatchObject(messages);
    const until = new Date(Date.parse(messages.at(-1).receivedAt) + 1).toISOString();
    const found = await logged(system, "sensors/#", { until });
    expect(found.map(({ text }) => text)).toEqual(["after"]);
  });
});

describe("from Redis's files and SQLite's, in the middle of a second rotation", () => {
  startAfter(() => {
    place(system.folder.masterKey, store.keyFile);
    placeRedis(system.folder.redis, store.redis);
    placeFolder(system.folder.archive, fixture("archive").files);
  });
  testServer(store.onTrail);

  test("the entries in its audit outboxes are logged", async () => {
    const expected = {
      "$audit/client/clerk": ["client.add", "client.change"],
      "$audit/group/late": ["group.add"],
    };
    for (const [topic, actions] of Object.entries(expected)) {
      await until(async () => (await logged(system, topic)).length >= actions.length, topic);
      expect((await loggedTexts(system, topic)).map((text) => JSON.parse(text).action)).toEqual(actions);
    }
  });

  test("a call that is repeated with its idempotency key gets the first answer", async () => {
    const backend = new Api(system.consoleUrl, store.tokens.backend);
    for (const [index, [route, input]] of KEYED_CALLS.entries())
      expect(await backend.call(route, input)).toMatchObject(store.keyedAnswers[index]);
    expect(await loggedTexts(system, "orders/#")).toEqual(["once"]);
  });

  describe("a group link", () => {
    const group = fixture("group");
    const [hello, { secret, publicKey }] = [bytes(group.hello), parseAccess(group.link)];
    const shake = () =>
      pinnedHandshake(hello.subarray(0, 4 + HELLO_PREFIX_BYTES), secret, bytes(group.ephemeral), publicKey);
    const confirm = { confirm: { rotate: true } };

    test("the SDK opens what its worker said, and seals what its client said byte for byte", () => {
      const handshake = shake();
      expect(handshake.hello).toEqual(hello);
      const session = handshake.finish(bytes(group.welcome));
      expect(Buffer.from(session.sealControl(confirm))).toEqual(bytes(group.confirm));
      expect(wire.WorkerControl.decode(session.open(bytes(group.ready))[0])).toMatchObject({
        ready: { limits: { payloadBytes: 262144 } },
      });
    });

    test("its hello enrols a name in the seat that it had, and one more name fills the group", async () => {
      const client = await RawClient.open(group.link, here());
      client.socket.send(hello);
      client.session = shake().finish(await client.next("welcome"));
      client.control(confirm);
      await client.next("ready");
      expect(await client.publish("sites/north/lobby", "")).toBe("stored");
      await client.close();
      const enrol = (name: string) => connect(group.link, { storage: "memory", name, ...here() });
      await (await enrol("third")).close();
      await expect(enrol("fourth")).rejects.toMatchObject({ code: "group_full" });
    });
  });

  async function expectSent(from: string, before = [{ text: "sent" }]): Promise<void> {
    const expected = [...before, ...UNSENT].map((message) => ({ from, ...message }));
    expect(await logged(system, `sites/north/${from}`)).toMatchObject(expected);
  }

  test("a Node client that waited for approval sends its outbox once it is approved", async () => {
    await system.api.call("POST /clients/:name/approve", { name: "visitor" });
    const visitor = await connect(undefined, { folder: unpack("node"), ...here() });
    onTestFinished(() => visitor.close());
    await visitor.flush();
    await expectSent("visitor", []);
  });

  test("the C client knows its spent invite, and sends the outbox in its client.store", async () => {
    const driver = new Driver([join(C_BUILD, "driver")], SANITIZED, () => {});
    onTestFinished(() => driver.kill());
    const access = withGateway(fixture("c").invite, system.gatewayUrl);
    await driver.call("connect", { access, folder: unpack("c") });
    await driver.call("flush");
    await driver.close();
    await expectSent("pump");
  });

  test("the Python client starts from its client.store alone, and sends its outbox", async () => {
    const program = `import sys, edgeseal
with edgeseal.connect(folder=sys.argv[1], gateway=sys.argv[2]) as client: client.flush()`;
    const python = startPython(["-c", program, unpack("python"), system.gatewayUrl]);
    onTestFinished(() => python.stop("SIGKILL").then());
    expect(await python.exited).toMatchObject({ status: 0, stderr: "" });
    await expectSent("oven");
  });

  test("the relay resumes the session in its buffer, and sends what waited there", async () => {
    const relay = await RelayProcess.start(system.gatewayUrl, ["--buffer", unpack("relay")]);
    onTestFinished(() => relay.stop("SIGKILL").then());
    const sensor = await new Sensor(relay.port).logIn(fixture("relay").login, { clean: false });
    expect(sensor.connack).toMatchObject({ reasonCode: 0, sessionPresent: true });
    expect(await sensor.receive(1)).toEqual(["off"]);
    await until(
      async () => (await logged(system, "sites/north/fridge")).length >= 3,
      "the buffered messages",
    );
    await expectSent("fridge");
  });

  test("the device page shows its title, command and replay while offline, and then finishes the replay", async () => {
    const { gateway, databases, localStorage, progress } = fixture("device-page");
    const link = await BadLink.before(system.gatewayUrl);
    onTestFinished(() => link.close());
    link.down();
    const browser = await launchBrowser("chromium");
    onTestFinished(() => browser.close());
    const [page, { url }] = [await browser.newPage(), await serveFolder(fromRoot("build/device"))];
    await page.goto(`${url}blank`);
    // The page goes to the gateway that it has stored, and takes no other.
    await loadDatabases(page, JSON.parse(JSON.stringify(databases).replaceAll(gateway, link.url)));
    await page.evaluate(`void Object.assign(localStorage, ${JSON.stringify(localStorage)})`);
    await page.goto(url);
    await waitForText(page, "#title", "East gate");
    for (const text of ["commands/tablet/show", "thé 🍵", "unit: pots"])
      await waitForText(page, "#commands", text);
    await waitForText(page, "#csv-name", "cellar.csv");
    await waitForText(page, "#csv-progress", progress);

    link.up();
    await page.select("#csv-speed", "0");
    await tap(page, "#csv-start");
    await waitForText(page, "#csv-progress", `${ROWS.length} of ${ROWS.length} rows`);
    expect(await loggedTexts(system, "sensors/tablet/#")).toEqual(ROWS);
  });

  test("key rotate finishes the rotation, and what was sealed under each of the three keys still opens", async () => {
    const [, newKey] = store.keyFile.split("\n");
    await system.cli(["key", "rotate"]);
    expect(readFileSync(system.folder.masterKey, "utf8")).toBe(`${newKey}\n`);
    await expectHistory();
    const commands = await loggedTexts(system, "commands/+/#");
    expect(commands).toEqual(expect.arrayContaining(["first", "off", ...store.onTrail]));
  });
});
