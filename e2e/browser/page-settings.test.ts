// An operator trims the device page for a kiosk, from the command line and from the dashboard.
import type { Browser, Page } from "puppeteer-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Dashboard } from "../../console/test/dashboard-driver.ts";
import { SENSOR_NAMES } from "../../edge-client/device/sensor-names.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { atPage, enrol, openPage, tap } from "../support/device-page.ts";
import { EVERY, serveFolder, useSystem } from "../support/sdk-fixture.ts";

const TITLE = "<b>Goods in</b> & out";
const SITE = "São Paulo / dock 4";

const { system, badLink } = useSystem();

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser("chromium", { args: ["--use-fake-device-for-media-stream"] });
});
afterAll(() => browser.close());

const shown = (page: Page) =>
  page.evaluate(() => ({
    tab: document.title,
    heading: document.querySelector("h1")?.textContent,
    sensors: [...document.querySelectorAll(".sensor, #csv-file")].map(({ id }) =>
      id.replace(/sensor-|-file/, ""),
    ),
    on: [...document.querySelectorAll(".sensor.on")].map(({ id }) => id.replace("sensor-", "")),
  }));

async function expectShown(page: Page, expected: object): Promise<void> {
  await page.bringToFront();
  await expect.poll(() => shown(page), EVERY).toMatchObject(expected);
}

test("a kiosk shows its role's and its site's settings in every tab, as they change, and when it starts offline", async () => {
  await system.cli(["page", "set", "--role", "device", "--title", TITLE, "--sensors", "simulated,camera"]);
  const [host, wifi] = [await serveFolder(fromRoot("build/device")), await badLink()];
  await browser.defaultBrowserContext().overridePermissions(new URL(host.url).origin, ["camera"]);
  const { invite } = await system.api.call("POST /clients", {
    body: { name: "kiosk", attributes: { site: SITE } },
  });
  const { page, errors } = await enrol(browser, atPage(host.url, wifi.reroute(invite)));
  await expectShown(page, { tab: TITLE, heading: TITLE, sensors: ["simulated", "camera"] });
  const { page: second } = await openPage(browser, host.url);
  await waitForText(second, "#link", "Online");

  await page.evaluate(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.camera = await open(wanted));
  });
  await tap(page, "#sensor-camera");
  await waitForText(page, "#sensor-camera", "KiB");

  const dashboard = await Dashboard.open(browser, `${system.consoleUrl}/#token=${system.adminToken}`);
  for (const step of ["Device page", "Add settings"]) await dashboard.click(step);
  await dashboard.fill("For", "The clients of a site");
  await dashboard.fill("Site", SITE);
  await dashboard.fill("Sensors", "Only those ticked");
  for (const step of ["Battery", "Replay of a CSV file", "Save"]) await dashboard.click(step);
  await dashboard.shows(SITE, "#device-pages");
  await dashboard.shows(TITLE, "#device-pages");
  for (const tab of [page, second]) await expectShown(tab, { heading: TITLE, sensors: ["battery", "csv"] });
  expect(await page.evaluate(() => window.camera.active)).toBe(false);
  expect((await system.cli(["page", "list", "--json"])).lines).toMatchObject([
    { role: "device", title: TITLE, clients: 1 },
    { site: SITE, sensors: ["battery", "csv"], clients: 1 },
  ]);

  await system.cli(["page", "remove", "--site", SITE]);
  await expectShown(page, { sensors: ["simulated", "camera"], on: [] });
  expect([errors, dashboard.errors]).toEqual([[], []]);

  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  wifi.reachable = false;
  wifi.cut();
  host.close();
  await page.reload();
  await waitForText(page, "#link", "Offline");
  await expectShown(page, { tab: TITLE, heading: TITLE, sensors: ["simulated", "camera"], on: [] });

  // Its next session begins with no word of the page, which must clear what it remembers.
  await system.cli(["page", "remove", "--role", "device"]);
  wifi.up();
  await expectShown(page, { tab: "edgeseal device", heading: "kiosk", sensors: SENSOR_NAMES });
});
