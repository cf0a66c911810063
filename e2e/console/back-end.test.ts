// The job of a web developer with her own login system and a Python back end: examples/python, as it is.
import { spawn } from "node:child_process";
import type { Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Dashboard } from "../../console/test/dashboard-driver.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { launchBrowser } from "../support/browser.ts";
import { Running, type System, startSystem, until } from "../support/system.ts";

let system: System;
let browser: Browser;
let token: string;
const programs: Running[] = [];

function python(script: string): Running {
  const env = {
    ...process.env,
    EDGESEAL_CONSOLE: system.consoleUrl,
    EDGESEAL_TOKEN: token,
    APP_PORT: "0",
    APP_PASSWORD: "open-sesame",
  };
  const program = new Running(spawn("python3", ["-B", fromRoot("examples/python", script)], { env }));
  programs.push(program);
  return program;
}

beforeAll(async () => {
  system = await startSystem();
  browser = await launchBrowser("chromium");
  token = (
    await system.cli(
      "token add notes --scope clients,read,publish --read sensors/+/note --publish commands/+/seen".split(
        " ",
      ),
    )
  ).stdout;
});

afterAll(async () => {
  await Promise.all(programs.map((program) => program.stop()));
  await browser?.close();
  await system?.close();
});

test("her login hands out invites, her page publishes, and Python reads every note through restarts", async () => {
  const url = /http:\S+/.exec((await python("server.py").waitFor("Open")).stdout)?.[0] ?? "";
  expect((await fetch(`${url}invite`, { method: "POST" })).status).toBe(401);

  const app = await Dashboard.open(browser, "about:blank");
  await app.page.authenticate({ username: "ada", password: "open-sesame" });
  await app.page.goto(url);
  const send = async (note: string) => {
    await app.shows("is online", "#status");
    await app.fill("Note", note);
    await app.click("Send");
    await app.shows(`Stored: ${note}`);
  };
  let reader = python("consume.py");
  await send("first");
  await reader.waitFor("first");
  await app.shows(`The back end has ${reader.lines[0].id}`);
  await until(
    async () => (await system.api.call("GET /consumers")).items[0].lagMs === 0,
    "the acknowledgement",
  );
  await reader.stop("SIGKILL");

  await send("second");
  await app.page.reload();
  await send("third");
  reader = python("consume.py");
  await reader.waitFor("third");
  await until(
    async () => (await system.api.call("GET /consumers")).items[0].lagMs === 0,
    "the acknowledgement",
  );
  await system.kill("console");
  await send("fourth");
  await reader.waitFor("fourth");
  expect(reader.lines.map(({ text }) => text)).toEqual(["second", "third", "fourth"]);

  const { items: clients } = await system.api.call("GET /clients", { query: {} });
  expect(clients).toMatchObject([{ name: reader.lines[0].from, attributes: { user: "ada" }, online: true }]);
  const answers = await system.api.call("GET /messages", { query: { filter: "commands/#" } });
  expect(answers.items[0]).toMatchObject({ from: "$console", token: "notes" });

  // A page on another origin may also take the SDK straight from the console.
  const sdkUrl = `${system.consoleUrl}/sdk/edgeseal.js`;
  expect(await app.page.evaluate(`import("${sdkUrl}").then((sdk) => typeof sdk.connect)`)).toBe("function");
  expect(app.errors).toEqual([]);
});
