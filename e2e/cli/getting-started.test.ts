// Follows docs/getting-started.md: runs each `sh` block, saves each `js` block under the name in its first line,
// and compares each `text` block with what the block before it printed. Also runs the README's SDK example.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { enrol, openPage, tap } from "../support/device-page.ts";
import { Running, startSystem, until } from "../support/system.ts";

const page = readFileSync(fromRoot("docs/getting-started.md"), "utf8");
const [start, ...blocks] = [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, kind, text]) => ({
  kind,
  text,
}));
const withoutTimes = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME");

test("the commands and examples of the getting-started page do what it says", async () => {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-start-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  symlinkSync(fromRoot("edgeseal"), join(dir, "edgeseal"));
  const env = {
    ...process.env,
    EDGESEAL_PREBUILT: "1",
    EDGESEAL_PORT: "0",
    XDG_STATE_HOME: join(dir, "state"),
    npm_config_offline: "true",
  };
  const shell = (script) => new Running(spawn("bash", ["-euc", script], { cwd: dir, env }));

  const up = shell(`exec ${start.text}`);
  onTestFinished(async () => void (await up.stop()));
  const [invite, dashboardLink] = (await up.waitFor("edgeseal is ready", 200_000)).stdout.match(/http\S+/g);
  const browser = await launchBrowser("chromium");
  onTestFinished(() => browser.close());
  const device = await enrol(browser, invite);
  await tap(device.page, "#sensor-simulated");
  const dashboard = await openPage(browser, dashboardLink);
  await waitForText(dashboard.page, "main", "sensors/my-device/");
  await dashboard.page.close();

  let printed = "";
  for (const { kind, text } of blocks) {
    if (kind === "js") writeFileSync(join(dir, /^\/\/ (\S+)/.exec(text)[1]), text);
    else if (kind === "text") expect(withoutTimes(printed)).toBe(withoutTimes(text));
    else {
      const { status, stdout, stderr } = await shell(text.replaceAll("7070", new URL(invite).port)).exited;
      expect(status, `${text}${stderr}`).toBe(0);
      printed = stdout;
    }
  }
  expect(JSON.parse(printed).items).toMatchObject([{ from: "door", text: '{"open":true}' }]);
  await waitForText(device.page, "#commands", "hello");
}, 300_000);

test("the README's SDK example enrols, publishes and prints a command, and does so again at a later start", async () => {
  const [, example] = /^```js\n(.*?)^```/ms.exec(readFileSync(fromRoot("README.md"), "utf8"));
  const system = await startSystem();
  onTestFinished(() => system.close());
  const env = { ...process.env, XDG_STATE_HOME: join(system.dir, "state"), npm_config_offline: "true" };
  const tarball = (await system.cli(["pack", "client"])).stdout.trim();
  writeFileSync(join(system.dir, "package.json"), "{}");
  execFileSync("npm", ["install", tarball], { cwd: system.dir, env });
  writeFileSync(join(system.dir, "door.mjs"), example);

  // The example leaves `invite` to its reader. As a global, it needs no change to the text.
  const [invite] = /http\S+/.exec((await system.cli(["client", "add", "door"])).stdout);
  writeFileSync(join(system.dir, "invite.mjs"), `globalThis.invite = ${JSON.stringify(invite)};`);
  const backend = await system.addCredential("backend", { role: "app" });
  const logged = async () => (await system.cli(["read", "sensors/#", "--json"])).lines;
  const expected = [];

  for (const command of ["hello", "again"]) {
    const args = ["--import", "./invite.mjs", "door.mjs"];
    const door = new Running(spawn(process.execPath, args, { cwd: system.dir, env }));
    onTestFinished(async () => void (await door.stop()));
    expected.push(
      { from: "door", topic: "sensors/door/door", text: '{"open":true}' },
      { from: "door", topic: "sensors/door/celsius", text: "21.5" },
    );
    await until(
      async () => door.status !== undefined || (await logged()).length >= expected.length,
      () => `the example's messages:\n${door.stderr}`,
    );
    expect(await logged(), door.stderr).toMatchObject(expected);
    await system.cli(["pub", "--as", backend.file, "commands/all/say", "-m", command]);
    await door.waitFor(command);
    expect(await door.stop()).toMatchObject({ stdout: `backend ${command}\n`, stderr: "" });
  }
});
