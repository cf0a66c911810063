// Every cipher suite on one worker, from Node and from a browser.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { FRAME_HEADER_BYTES, readU32, SEALED_HEADER_BYTES, SIZE_BYTES } from "../../proto/ts/frames.ts";
import { DEFAULT_SUITE, suites } from "../../proto/ts/suites.ts";
import { wire } from "../../proto/ts/wire.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { launchBrowser } from "../support/browser.ts";
import { openPage } from "../support/device-page.ts";
import { frameRelay } from "../support/frame-relay.ts";
import { EVERY, serveFolder, upTo, useSystem } from "../support/sdk-fixture.ts";

const { system, start, add } = useSystem();
const SUITES_FILE = "edgeseal-suites.js";
const names = suites.map(({ name }) => name);

const inviteFor = (name, suite, role = "device") =>
  system.addInvite(name, { suite, role, allowResearchSuite: true });

/** The package as a user has it: with no addon beside it, and so on WebAssembly. */
function copySdk(name, { withSuites = true } = {}) {
  const folder = join(system.dir, name, "sdk");
  cpSync(fromRoot("build/sdk"), folder, { recursive: true });
  if (!withSuites) rmSync(join(folder, SUITES_FILE));
  return folder;
}

/** Answers each command with its text reversed. It runs in Node, and as source text in a page. */
async function serveCommands(connect, invite) {
  const client = await connect(invite, { storage: "memory" });
  await client.subscribe("commands/all/#", (order) =>
    client.publish(`sensors/${client.name}/echo`, [...order.text()].reverse().join("")),
  );
  return client;
}

const importIn = (page, url) => page.evaluate(`import("${url}").then((sdk) => void (window.sdk = sdk))`);
const serveIn = (page, invite) =>
  page.evaluate(
    `(${serveCommands})(sdk.connect, "${invite}").then(() => "connected", (error) => error.code)`,
  );

/** Broadcasts, so that one launch holds every suite, and expects all the answers of each device, in order. */
async function expectEchoes(app, devices) {
  const orders = [0, 1, 7, 8, 9, 15, 16, 17, 80, 1000, 70_000].map((size) =>
    "0123456789".repeat(7000).slice(0, size),
  );
  const heard = Object.fromEntries(devices.map((name) => [name, []]));
  await app.subscribe("sensors/+/echo", (echo) => heard[echo.from].push([...echo.text()].reverse().join("")));
  await Promise.all(orders.map((order) => app.publish("commands/all/say", order)));
  await expect.poll(() => devices.filter((name) => heard[name].length < orders.length), EVERY).toEqual([]);
  for (const name of devices) expect(heard[name], name).toEqual(orders);
}

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser("chromium");
});
afterAll(() => browser.close());

test("every suite enrols, sends and receives side by side, on the addon, in Node's WebAssembly and in a browser", async () => {
  const packed = await import(join(copySdk("whole"), "node.js"));
  const { page, errors } = await openPage(browser, (await serveFolder(system.dir)).url);
  const fetched = [];
  page.on(
    "request",
    (request) => request.url().includes("/sdk/") && fetched.push(request.url().split("/").at(-1)),
  );
  await importIn(page, `${system.consoleUrl}/sdk/edgeseal.js`);
  for (const { name, family } of suites) {
    await serveCommands(start, await inviteFor(`addon-${name}`, name));
    const client = await serveCommands(packed.connect, await inviteFor(`wasm-${name}`, name));
    onTestFinished(() => client.close());
    expect(await serveIn(page, await inviteFor(`page-${name}`, name))).toBe("connected");
    expect(fetched).toEqual(family === "estate" ? ["edgeseal.js"] : ["edgeseal.js", SUITES_FILE]);
  }
  const devices = ["addon", "wasm", "page"].flatMap((kind) => names.map((name) => `${kind}-${name}`));
  await expectEchoes(await add("conductor", "app"), devices);
  expect(errors).toEqual([]);
});

// V8 turns WebAssembly SIMD off when it is told that the processor lacks these.
test.runIf(process.arch === "x64")("every suite works in a browser without SIMD", async () => {
  const old = await launchBrowser("chromium", { args: ["--js-flags=--no-enable-sse4-1 --no-enable-ssse3"] });
  onTestFinished(() => old.close());
  const { page } = await openPage(old, (await serveFolder(fromRoot("build/sdk"))).url);
  await page.evaluate(() => {
    const { validate } = WebAssembly;
    window.verdicts = new Set();
    WebAssembly.validate = (bytes) => verdicts.add(validate(bytes)) && validate(bytes);
  });
  await importIn(page, "./edgeseal.js");
  for (const name of names)
    expect(await serveIn(page, await inviteFor(`old-${name}`, name))).toBe("connected");
  expect(await page.evaluate(() => [...verdicts])).toEqual([false]);
  await expectEchoes(
    await add("old-conductor", "app"),
    names.map((name) => `old-${name}`),
  );
});

test("without the file of other suites the default works, and another fails with its cause and keeps its invite", async () => {
  const { connect } = await import(join(copySdk("partial", { withSuites: false }), "node.js"));
  await (await connect(await inviteFor("usual", DEFAULT_SUITE), { storage: "memory" })).close();
  const invite = await inviteFor("unusual", "ascon-aead128");
  await expect(connect(invite, { storage: "memory" })).rejects.toMatchObject({
    code: "no_cipher",
    message: expect.stringContaining(SUITES_FILE),
  });
  await expect((await start(invite)).publish("sensors/unusual/a", 1)).resolves.toHaveProperty("id");
});

const BLOCK_BYTES = 8;

/** EAX calls the cipher twice for each block of text, once for the nonce and the header, and 3 times more, after a subkey. */
function cipherCalls(frame, { nonceBytes, tagBytes }) {
  let calls = 0;
  for (let at = SEALED_HEADER_BYTES; at < frame.length; at += SIZE_BYTES + readU32(frame, at)) {
    const textBlocks = Math.ceil((readU32(frame, at) - tagBytes) / BLOCK_BYTES);
    calls += 2 * textBlocks + Math.ceil(nonceBytes / BLOCK_BYTES) + 1 + 3 + 1;
  }
  return calls;
}

test.each(
  suites
    .filter(({ tagBytes }) => tagBytes === BLOCK_BYTES)
    .map((suite, index) => [suite.name, [20, 1000, 20_000, 250_000][index], suite]),
)("%s renews its keys by 2^20 cipher calls, with messages of %i bytes", async (name, size, suite) => {
  const { FRAME_KIND_CONTROL, FRAME_KIND_DATA } = wire.FrameKind;
  const relay = await frameRelay(system.gatewayUrl);
  // Each session has a key for each direction of each lane.
  const callsByKey = { up: new Map(), down: new Map() };
  for (const [way, calls] of Object.entries(callsByKey)) {
    relay[way] = (frame) => {
      const key = `${readU32(frame, FRAME_HEADER_BYTES)}/${frame[0]}`;
      if (frame[0] === FRAME_KIND_CONTROL || frame[0] === FRAME_KIND_DATA) {
        calls.set(key, (calls.get(key) ?? 0) + cipherCalls(frame, suite));
      }
      return [frame];
    };
  }
  const invite = await inviteFor(`heavy-${name}`, name, "app");
  const client = await start(invite, { gateway: relay.url, storage: "memory" });
  const count = Math.ceil((6 * 2 ** 20) / (size + 80));
  const seen = [];
  await client.subscribe(`heavy/${name}`, (message) => seen.push(Number.parseInt(message.text(), 10)), {
    durable: true,
  });
  await Promise.all(upTo(count).map((index) => client.publish(`heavy/${name}`, String(index).padEnd(size))));
  await expect.poll(() => seen.length, EVERY).toBe(count);
  expect(seen).toEqual(upTo(count));
  for (const calls of Object.values(callsByKey).map((each) => [...each.values()])) {
    expect(calls.reduce((sum, each) => sum + each)).toBeGreaterThan(2 ** 20);
    expect(Math.max(...calls)).toBeLessThanOrEqual(2 ** 20);
  }
});
