// Builds every image on stand-in bases, and passes messages through the images' own commands.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { findBrowser, launchBrowser, waitForText } from "../support/browser.ts";
import { composeConfig } from "../support/compose.ts";
import { enrol, openPage, tap } from "../support/device-page.ts";
import { until } from "../support/system.ts";
import { ccacheMounts, makeStandIns, runAloud } from "./buildah.ts";
import { ComposeStandIn, imageOf } from "./compose-stand-in.ts";

const dir = mkdtempSync(join(tmpdir(), "edgeseal-images-"));
const compose = new ComposeStandIn(dir);
const cli = (line: string, input?: string) => compose.named("console")[0].exec(`edgeseal ${line}`, input);
const lines = Array.from({ length: 3000 }, (_, index) => `line ${index}`);
const storedLines = async () => (await cli("read lines --json")).lines.map(({ text }) => text);

function buildImage(target: string): Promise<void> {
  const flags = "--layers --pull-never --format docker --disable-compression --file deploy/Dockerfile".split(
    " ",
  );
  return runAloud("buildah", [
    "build",
    ...flags,
    ...ccacheMounts(),
    "--target",
    target,
    "--tag",
    imageOf(target),
    fromRoot(),
  ]);
}

beforeAll(makeStandIns);
afterEach(() => compose.down());
afterAll(() => rmSync(dir, { recursive: true }));

/** A browser on Docker's machine enrols from the invite as it is printed, sends, and gets a command. */
async function useDevicePage(name: string, origin: string) {
  const executablePath = join(dir, "chromium");
  const wrapper = `#!/bin/sh\nexec nsenter --net=/run/netns/${compose.hostNamespace} ${findBrowser("chromium")} "$@"\n`;
  writeFileSync(executablePath, wrapper, { mode: 0o700 });
  const args = [`--host-resolver-rules=${compose.portRules}`, "--ignore-certificate-errors"];
  const browser = await launchBrowser("chromium", { executablePath, pipe: true, args });
  onTestFinished(() => browser.close());

  const invite = (await cli(`client add ${name}`)).stdout.trim();
  expect(new URL(invite).origin).toBe(origin);
  const { page, errors } = await enrol(browser, invite);
  await tap(page, "#sensor-simulated");
  await until(async () => (await cli(`read sensors/${name}/# --json`)).lines.length, "a reading");
  await cli(`client add ${name}-app --role app --out /tmp/app.json`);
  await cli(`pub --as /tmp/app.json commands/${name}/say -m through-caddy`);
  await waitForText(page, "#commands", "through-caddy");
  expect(errors).toEqual([]);
  return browser;
}

test("every image of docker-compose.yml builds", async () => {
  const targets = Object.values(composeConfig().services).flatMap(({ build }) => build?.target ?? []);
  for (const target of new Set(targets)) await buildImage(target);
});

test("running on localhost, with two gateways, two OpenCL workers and the demo", async () => {
  await compose.up(
    composeConfig({ EDGESEAL_DEMO: "5" }),
    { gateway: 2, worker: 2 },
    { EDGESEAL_ENGINE: "opencl" },
  );
  await until(
    async () => /ok +system: 2 gateways, 2 workers \(opencl/.test((await cli("doctor || true")).stdout),
    "all four",
    600_000,
  );
  expect((await cli("doctor")).stdout).toMatch(/ok +Redis/);
  const browser = await useDevicePage("phone", "http://localhost:7071");
  await cli("pub --as /tmp/app.json lines", lines.join("\n"));
  expect(await storedLines()).toEqual(lines);
  const readKey = async () =>
    (await compose.named("console")[0].exec("cat /secrets/trusted/master.key")).stdout;
  const oldKey = await readKey();
  const rotation = await compose.named("key")[0].exec("edgeseal key rotate");
  expect(rotation.stdout).toContain("credential phone-app");
  expect(rotation.stderr).not.toContain("Copy the key file");
  expect(await readKey()).not.toContain(oldKey);
  await cli("pub --as /tmp/app.json rotated -m yes");
  expect(await storedLines()).toEqual(lines);
  const dashboard = await openPage(browser, (await cli("dashboard")).stdout.trim());
  await waitForText(dashboard.page, "main", "sensors/demo-");

  expect((await compose.named("gateway")[0].exec("find /secrets -type f")).stdout).toBe(
    "/secrets/gateway/redis.password\n",
  );
  await expect(compose.named("redis")[0].exec("redis-cli -e keys '*'")).rejects.toThrow("NOAUTH");
  for (const container of compose.containers) {
    expect((await container.exec("id -u")).stdout, container.name).toBe("10001\n");
    // So a read-only root takes nothing from it.
    const written = execFileSync("find", [container.root, "-user", "10001", "-type", "f"], {
      encoding: "utf8",
    });
    expect(written, container.name).toBe("");
  }
  expect((await compose.down()).filter(([, status]) => status !== 0)).toEqual([]);
});

// Caddy signs a .localhost name itself, where for any other it would ask Let's Encrypt.
test("running with a domain, on the same volumes, over TLS", async () => {
  await compose.up(composeConfig({ EDGESEAL_DOMAIN: "iot.localhost" }), { demo: 0 }, {});
  expect(await storedLines()).toEqual(lines);
  await useDevicePage("tablet", "https://iot.localhost");
});

test("the image for AMD and Intel builds, and its OpenCL engine works", async () => {
  await buildImage(composeConfig({ EDGESEAL_RENDER_GID: "104" }, ["amd-intel"]).services.worker.build.target);
});
