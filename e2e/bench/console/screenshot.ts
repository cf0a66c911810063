// Retakes docs/images/dashboard.png: the overview under `up --demo`, with one back end subscribed to it all.
// Usage: npx tsx e2e/bench/console/screenshot.ts [SECONDS]
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../../edge-client/src/node.ts";
import { fromRoot } from "../../../setup/esbuild.ts";
import { launchBrowser, waitForText } from "../../support/browser.ts";
import { startSystem, until } from "../../support/system.ts";

const DEVICES = 300;
const seconds = Number(process.argv[2] ?? 120);
const system = await startSystem({ engine: "auto", flags: ["--demo", `${DEVICES}`] });
try {
  const { text } = await system.addCredential("back-end", { role: "app" });
  const backEnd = await connect(text, { storage: "memory" });
  await backEnd.subscribe("sensors/#", () => {});
  await until(async () => (await system.api.call("GET /stats")).now.clientsOnline > DEVICES, "the devices");
  // This empties the five-minute charts, so that the burst of enrolments does not set their scale.
  await system.kill("console", "SIGTERM");
  const browser = await launchBrowser("chromium");
  try {
    await sleep(seconds * 1000);
    const page = await browser.newPage();
    await page.setViewport({ width: 1440, height: 888 });
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await page.goto(system.dashboardUrl);
    await waitForText(page, "#latest", "sensors/");
    await sleep(1500);
    await page.screenshot({ path: fromRoot("docs/images/dashboard.png") });
  } finally {
    await Promise.all([browser.close(), backEnd.close()]);
  }
} finally {
  await system.close();
}
