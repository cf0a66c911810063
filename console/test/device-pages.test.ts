import { afterEach, beforeEach, expect, test } from "vitest";
import { SENSOR_NAMES } from "../../edge-client/device/sensor-names.ts";
import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { topicProblem } from "../../proto/ts/topics.ts";
import type { PageAudience, PageSettings } from "../api/index.ts";
import { PARTITIONS, problemOf, startConsole, type TestConsole } from "./fixture.ts";

const DEVICES = { role: "device" };

let it: TestConsole;
beforeEach(async () => {
  it = await startConsole();
});
afterEach(() => it.close());

const set = (query: PageAudience, body: PageSettings, ifMatch?: string) =>
  it.api.call("PUT /device-pages", { query, body, ifMatch });
const remove = (query: PageAudience, ifMatch?: string) =>
  it.api.call("DELETE /device-pages", { query, ifMatch });
const list = () => it.api.call("GET /device-pages");
const audited = async () => (await it.store.audit()).filter(({ action }) => action.startsWith("page."));

async function stored(field: string) {
  const sealed = (await it.store.redis.hgetBuffer(keys.pages, field)) as Buffer;
  return pb.PageSettings.decode(it.store.vault.open([keys.pages, field], sealed));
}

test("settings are stored as the workers read them, announced to every partition, and listed with their clients", async () => {
  await it.api.call("POST /clients", { body: { name: "till", attributes: { site: "leeds" } } });
  await it.api.call("POST /clients", {
    body: { name: "office", role: "app", attributes: { site: "leeds" } },
  });
  const hints = () => it.store.redis.xlen(keyOf(keys.changes, PARTITIONS - 1));
  const before = await hints();
  await set(DEVICES, { title: " Goods in ", sensors: ["csv", "camera", "csv"] });
  await set({ site: "leeds" }, { sensors: [] });
  await set({ site: "São Paulo".normalize("NFD") }, { title: "Doca" });

  expect(await hints()).toBe(before + 3);
  expect(await stored("role/device")).toMatchObject({
    title: "Goods in",
    sensors: { names: ["camera", "csv"] },
  });
  expect((await stored("site/leeds")).sensors?.names).toEqual([]);
  expect((await stored("site/São Paulo")).sensors).toBeNull();
  const version = expect.any(String);
  expect((await list()).items).toEqual([
    { role: "device", title: "Goods in", sensors: ["camera", "csv"], clients: 1, version },
    { site: "São Paulo", title: "Doca", clients: 0, version },
    { site: "leeds", sensors: [], clients: 2, version },
  ]);
});

test("each change is audited under one level of a topic, whatever the site is called", async () => {
  const site = "O'Brien / cold room #2 +5%";
  await set({ site }, { title: "Cold", sensors: ["battery"] });
  await set({ site }, { title: "Colder", sensors: ["battery"] });
  await remove({ site });
  const entries = await audited();
  const target = "site:O'Brien %2F cold room %232 %2B5%25";
  const common = { actor: "admin", target, topic: `$audit/page/${target}` };
  expect(entries).toEqual([
    { ...common, action: "page.set", changes: { title: { to: "Cold" }, sensors: { to: ["battery"] } } },
    { ...common, action: "page.set", changes: { title: { from: "Cold", to: "Colder" } } },
    {
      ...common,
      action: "page.remove",
      changes: { title: { from: "Colder" }, sensors: { from: ["battery"] } },
    },
  ]);
  expect(topicProblem(entries[0].topic)).toBeUndefined();
  expect(await list()).toEqual({ items: [] });
});

test("bad input is refused with its cause, and changes nothing", async () => {
  const title = "Kiosk";
  for (const [query, body, cause] of [
    [{}, { title }, "either role or site"],
    [{ role: "device", site: "leeds" }, { title }, "either role or site"],
    [{ role: "nobody" }, { title }, 'no role named "nobody"'],
    [{ site: "" }, { title }, "must not be blank"],
    [{ site: "a\nb" }, { title }, "line break"],
    [{ site: "x".repeat(1000) }, { title }, "256 characters"],
    [DEVICES, {}, "a title, a list of sensors or both"],
    [DEVICES, { title: " " }, "must not be blank"],
    [DEVICES, { title: "a\u001b[2J" }, "control character"],
    [DEVICES, { title: "\ud800" }, "broken Unicode"],
    [DEVICES, { title: "x".repeat(81) }, "80 characters"],
    [DEVICES, { sensors: ["camera", "radar"] }, SENSOR_NAMES.join(", ")],
  ])
    expect((await problemOf(set(query, body))).detail).toContain(cause);
  expect(await problemOf(remove(DEVICES))).toMatchObject({ status: 404 });
  expect([await list(), await audited()]).toEqual([{ items: [] }, []]);
});

test("of two edits made from one version, the second is refused", async () => {
  const { version } = await set(DEVICES, { title: "First" });
  const edits = await Promise.allSettled(["Ann's", "Bob's"].map((title) => set(DEVICES, { title }, version)));
  expect(edits.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(await problemOf(remove(DEVICES, version))).toMatchObject({ status: 412, code: "stale" });
  const [present] = (await list()).items;
  await remove(DEVICES, present.version);
  expect(await problemOf(set(DEVICES, { title: "Late" }, present.version))).toMatchObject({ status: 412 });
});

test("at the limit no site is added, and those that are there can be changed", async () => {
  const sealed = (field: string) =>
    it.store.vault.seal([keys.pages, field], pb.PageSettings.encode({ title: "Shop" }).finish());
  const fields = Array.from({ length: 1000 }, (_, index) => `site/${index}`);
  await it.store.redis.hset(keys.pages, new Map(fields.map((field) => [field, sealed(field)])));
  expect(await problemOf(set({ site: "more" }, { title: "Shop" }))).toMatchObject({ code: "too_many" });
  expect(await set({ site: "7" }, { title: "Outlet" })).toMatchObject({ title: "Outlet" });
});

test("settings that do not open are named, and can be set anew or removed", async () => {
  await it.store.redis.hset(keys.pages, { "role/device": "damaged", "site/a/b": "damaged" });
  expect(await list()).toEqual({ items: [], quarantined: ["role/device", "site/a/b"] });
  await set(DEVICES, { title: "Anew" });
  await remove({ site: "a/b" });
  expect(await list()).toEqual({ items: [expect.objectContaining({ title: "Anew" })] });
});

test("a role's settings go with it, so a later role of that name starts with none", async () => {
  await it.api.call("PUT /roles/:name", { name: "kiosk", body: { publish: ["a"], subscribe: [] } });
  await set({ role: "kiosk" }, { title: "Kiosk" });
  await it.api.call("DELETE /roles/:name", { name: "kiosk" });
  expect(await list()).toEqual({ items: [] });
});
