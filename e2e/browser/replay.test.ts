// The main job: a real browser replays a sensor log, and the CLI reads it back.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { chooseFile, enrol, tap } from "../support/device-page.ts";
import { upTo, useSystem } from "../support/sdk-fixture.ts";

/** A real office's log if it lies beside the repository, else a made-up one of the same shape. */
function sensorLog(folder) {
  const real = fromRoot("../shared/sensor-data/office-occupancy.csv");
  if (existsSync(real)) return real;
  const rows = upTo(2665).map((index) => {
    const time = new Date(index * 60_000).toISOString().slice(0, 19).replace("T", " ");
    return `"${index + 1}","${time}",${21 + Math.sin(index / 90)},${index % 2}\n`;
  });
  const path = join(folder, "log.csv");
  writeFileSync(path, `"date","Temperature","Occupancy"\n${rows.join("")}`);
  return path;
}

describe.each([
  ["opencl", "chromium"],
  ["cpu", "firefox"],
])("with the %s engine and %s", (engine, browserName) => {
  const { system, logged } = useSystem({ engine });

  test("every row of a CSV file comes back byte for byte and in order", async ({ annotate }) => {
    const path = sensorLog(system.dir);
    const browser = await launchBrowser(browserName);
    onTestFinished(() => browser.close());
    const { page, errors } = await enrol(browser, await system.addInvite("office"));
    await chooseFile(page, path);
    await tap(page, "#csv-start");
    await waitForText(page, "#csv-progress", "2,665 of 2,665 rows stored");

    const file = readFileSync(path);
    const lines = await logged("sensors/office/csv");
    const readBack = lines.map(({ text }) => `${text}\n`).join("");
    expect(Buffer.from(readBack).equals(file.subarray(file.indexOf("\n") + 1))).toBe(true);
    const metrics = await system.metrics("worker");
    const opened = (labels) => metrics.sum("edgeseal_launch_messages_sum", { direction: "open", ...labels });
    expect(opened({ engine })).toBeGreaterThanOrEqual(2665);
    expect(opened({ engine })).toBe(opened({}));
    expect(errors).toEqual([]);

    const tookMs = Date.parse(lines.at(-1).receivedAt) - Date.parse(lines[0].time);
    const figure = (name) => metrics.max(`edgeseal_launch_messages_${name}`, { direction: "open", engine });
    await annotate(
      `${lines.length} rows in ${tookMs} ms; ${figure("count")} launches opened ${opened({})}, the largest ${figure("max")}`,
    );
  });
});
