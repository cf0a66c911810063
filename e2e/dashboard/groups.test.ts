import type { Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Dashboard } from "../../console/test/dashboard-driver.ts";
import { launchBrowser, waitForText } from "../support/browser.ts";
import { openPage, tap, withGateway } from "../support/device-page.ts";
import { useSystem } from "../support/sdk-fixture.ts";

const { system } = useSystem();
let browser: Browser;

beforeAll(async () => {
  browser = await launchBrowser("chromium");
});
afterAll(() => browser?.close());

test("an operator adds a group, approves a kiosk, turns a phone away and revokes the link", async () => {
  const dashboard = await Dashboard.open(browser, system.dashboardUrl);
  await dashboard.click("Groups");
  await dashboard.click("Add group");
  await dashboard.fill("Name", "lobby");
  await dashboard.fill("Most devices", "3");
  await dashboard.click("Approve each device Until then it can do nothing.");
  await dashboard.click("Add");
  await dashboard.shows("0 of 3 enrolled");
  const [link] = await dashboard.texts("dialog pre");
  await dashboard.click("Close");

  // Nobody touches the kiosk, and its two tabs are one client.
  const kiosk = await browser.createBrowserContext();
  const tabs = await Promise.all([1, 2].map(() => openPage(kiosk, `${link}&auto`)));
  for (const { page } of tabs) await waitForText(page, "#link", "Waiting for approval");
  const name = await tabs[0].page.$eval("#name", ({ textContent }) => textContent);

  const { page: phone } = await openPage(await browser.createBrowserContext(), link);
  const enrolAs = async (wanted: string) => {
    await phone.locator("#device-name").fill(wanted);
    await tap(phone, "#enrol");
  };
  await enrolAs("Zürich 1");
  await waitForText(phone, "#problem", '"Zurich-1" would do');
  await enrolAs(name);
  await waitForText(phone, "#problem", "Another device has this name");
  await enrolAs("phone");
  await waitForText(phone, "#link", "Waiting for approval");

  await dashboard.shows("2 of 3 2 waiting", "#groups");
  await dashboard.click(`Approve ${name}`);
  await dashboard.shows("1 waiting", "#groups");
  await dashboard.click("Turn away phone");
  await dashboard.click("Turn away");
  await dashboard.dialogCloses();
  await dashboard.click("Revoke lobby");
  await dashboard.click("Revoke");
  await dashboard.shows("Revoked", "#groups");
  await waitForText(tabs[0].page, "#link", "Online");
  await waitForText(phone, "#explanation", "revoked");

  await waitForText((await openPage(kiosk, link)).page, "#name", name);
  const elsewhere = await openPage(kiosk, `${withGateway(link, `${system.gatewayUrl}?other`)}&auto`);
  await waitForText(elsewhere.page, "#enrol", "Enrol this device");
  const late = await openPage(await browser.createBrowserContext(), `${link}&auto`);
  await waitForText(late.page, "#problem", "This link has expired or been revoked");
  expect([...dashboard.errors, ...tabs[0].errors]).toEqual([]);
});
