// What every way of installing must be able to do, seen only through the command and a browser.
import { expect, onTestFinished } from "vitest";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { enrol, tap } from "../support/device-page.ts";
import { Metrics, type RunOptions, runCli, startCli, until } from "../support/system.ts";
import { stopCommand } from "./buildah.ts";

const SET_UP_MS = 3_300_000;

/** Returns what the first `up` printed while it set itself up. */
export async function runMainJob(options: RunOptions): Promise<string> {
  const where = { ...options, env: { EDGESEAL_PREBUILT: "0", ...options.env } };
  const run = async (line: string, input = "") => {
    const result = await runCli(line.split(" "), { ...where, input });
    expect(result.status, `${line}:\n${result.stdout}${result.stderr}`).toBe(0);
    return result;
  };
  const start = () => {
    const up = startCli(["up", "--port", "0", "--engine", "opencl"], where);
    up.child.stderr?.pipe(process.stderr);
    onTestFinished(async () => void (await stopCommand(up)));
    return up.waitFor("edgeseal is ready", SET_UP_MS);
  };

  const first = await start();
  const browser = await launchBrowser("chromium");
  onTestFinished(() => browser.close());
  const { page, errors } = await enrol(browser, /http\S+#v=1\S+/.exec(first.stdout)?.[0] ?? "");
  await tap(page, "#sensor-simulated");
  await until(async () => (await run("read sensors/my-device/# --json")).lines.length, "a reading");
  await run("client add app --role app --out app.json");
  await run("pub --as app.json commands/my-device/say -m installed");
  await waitForText(page, "#commands", "installed");
  expect(errors).toEqual([]);
  await page.close();

  const lines = Array.from({ length: 3000 }, (_, index) => `line ${index}`);
  await run("pub --as app.json lines", lines.join("\n"));
  const metricsUrl = /^worker +(\S+)/m.exec((await run("status")).stdout)?.[1] ?? "";
  const metrics = new Metrics(await (await fetch(metricsUrl)).text());
  expect(
    metrics.sum("edgeseal_launch_messages_sum", { engine: "opencl", direction: "open" }),
  ).toBeGreaterThan(3000);
  expect((await run("doctor")).stdout).toMatch(/ok +toolchain.*ok +OpenCL/s);
  expect((await stopCommand(first)).stderr).toContain("edgeseal has stopped");

  expect((await start()).stderr, "the second start set something up").not.toContain("edgeseal: ");
  expect((await run("read lines --json")).lines.map(({ text }) => text)).toEqual(lines);
  return first.stderr;
}
