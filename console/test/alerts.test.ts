// Alerts on a real Redis. There is no worker, so their messages stay in the outbox.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { until } from "../../e2e/support/system.ts";
import { START } from "../../lib/log/cursor.ts";
import { GuardedWrite } from "../../lib/store/guarded-write.ts";
import { consoleKeys, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import type { AlertSettings } from "../api/index.ts";
import { lastHeard } from "../src/alerts/seeds.ts";
import { StoredAlerts } from "../src/alerts/stored.ts";
import { Sites } from "../src/auth/sites.ts";
import { Directory } from "../src/clients/directory.ts";
import { Records } from "../src/clients/records.ts";
import { openHistory } from "../src/history/open.ts";
import { fastForwardUntil } from "./fast-forward.ts";
import { problemOf, startConsole, type TestConsole } from "./fixture.ts";

const WARM = { filter: "s/#", field: "c", above: -15 };
let it: TestConsole;
let archive: string;

beforeEach(async () => {
  archive = mkdtempSync(join(tmpdir(), "edgeseal-alerts-"));
  it = await startConsole(undefined, { archive });
});
afterEach(async () => {
  vi.restoreAllMocks();
  await it.close();
  rmSync(archive, { recursive: true });
});

const put = (name: string, body: AlertSettings, ifMatch?: string) =>
  it.api.call("PUT /alerts/:name", { name, body, ifMatch });
const open = async (api = it.api) => (await api.call("GET /alerts/open", { query: {} })).items;
const openBecomes = (count: number, wait = until) =>
  wait(async () => (await open()).length === count, `${count} open`);
const send = (names: string[], c: number) =>
  it.store.append(names.map((from) => ({ from, topic: `s/${from}`, payload: JSON.stringify({ c }) })));

async function addClients(names: string[], site = "leeds"): Promise<string[]> {
  for (const name of names) await it.api.call("POST /clients", { body: { name, attributes: { site } } });
  return names;
}

/** As `SENDER STATE`, with any reason. With a site, only those that its tokens get. */
async function said(site?: string): Promise<string[]> {
  const restriction =
    site &&
    (await new Sites(new Directory(it.parts.store, new Records(it.parts.store))).now({ where: { site } }));
  const fields = Object.entries(await it.store.redis.hgetallBuffer(keys.sharedAudit)).sort(([a], [b]) =>
    a < b ? -1 : 1,
  );
  return fields
    .flatMap(
      ([field, sealed]) =>
        pb.AuditBatch.decode(it.store.vault.open([keys.sharedAudit, field], sealed)).entries,
    )
    .filter(({ topic }) => topic.startsWith("$alerts/"))
    .filter((content) => !restriction || restriction.admits(new pb.Record({ sender: "$worker", content })))
    .map(({ topic, payload }) => {
      const { state, reason = "" } = JSON.parse(`${payload}`);
      return `${topic.split("/")[2]} ${state} ${reason}`.trim();
    });
}

test("bad settings are refused with their cause, and change nothing", async () => {
  for (const [body, cause] of [
    [{ filter: "#" }, '"above" or "below"'],
    [{ filter: "#", above: 1 }, '"field"'],
    [{ ...WARM, below: 1 }, "each end"],
    [{ ...WARM, silentMs: 1000 }, "silence or about a threshold"],
    [{ filter: "#", silentMs: 999 }, "silentMs"],
    [{ ...WARM, filter: "a/#/b" }, "last level"],
    [{ ...WARM, filter: "$alerts/#" }, "under $"],
  ] as const)
    expect((await problemOf(put("warm", body))).detail).toContain(cause);
  expect((await problemOf(put("a*", WARM))).code).toBe("invalid");
  expect(await it.store.redis.keys("*alert*")).toEqual([]);
});

test("edits are versioned and audited, and setting the same again is no edit", async () => {
  const { version } = await put("warm", WARM);
  expect((await put("warm", { ...WARM, forMs: 0 })).version).toBe(version);
  await put("warm", { ...WARM, above: 0 }, version);
  expect((await problemOf(put("warm", WARM, version))).code).toBe("stale");
  await it.api.call("DELETE /alerts/:name", { name: "warm" });
  expect(await it.store.audit()).toMatchObject([
    { topic: "$audit/alert/warm", action: "alert.add" },
    { action: "alert.change", changes: { above: { from: -15, to: 0 } } },
    { action: "alert.remove" },
  ]);
});

test.each(["is lost on its way", "is made, and its answer lost"])(
  "nothing is said twice if a write %s",
  async (fate) => {
    it.startFollowers();
    const names = await addClients(["a", "b"]);
    await put("warm", WARM);
    const { commit, publish } = GuardedWrite.prototype;
    const speaking = new WeakSet();
    let writes = 0;
    vi.spyOn(GuardedWrite.prototype, "publish").mockImplementation(function (message) {
      speaking.add(this);
      return publish.call(this, message);
    });
    vi.spyOn(GuardedWrite.prototype, "commit").mockImplementation(async function (store) {
      if (!speaking.has(this) || writes++ % 2 === 1) return commit.call(this, store);
      if (fate.startsWith("is made")) await commit.call(this, store);
      throw new Error("the connection was lost");
    });
    for (const c of [0, -20, 0]) await send(["a"], c);
    await send(["b"], 0);
    await openBecomes(2);
    await send(names, -20);
    await openBecomes(0);
    expect((await said()).filter((line) => line.startsWith("a"))).toEqual([
      "a raised",
      "a cleared",
      "a raised",
      "a cleared",
    ]);
    expect((await said()).filter((line) => line.startsWith("b"))).toEqual(["b raised", "b cleared"]);
  },
);

test("what is open passes between processes with the partitions", async () => {
  const names = await addClients(Array.from({ length: 20 }, (_, index) => `d${index}`));
  const first = it.startFollowers();
  await put("warm", WARM);
  await send(names, 0);
  await openBecomes(20);
  it.startFollowers();
  await until(async () => {
    const owners = await it.store.redis.hmget(consoleKeys.leases, ...it.parts.store.partitions.map(String));
    return owners.every(Boolean) && new Set(owners).size === 2;
  }, "the partitions to be shared");
  await send(names, 1);
  await first.close();
  await send(names, -20);
  await openBecomes(0);
  expect((await said()).sort()).toEqual(
    names.flatMap((name) => [`${name} cleared`, `${name} raised`]).sort(),
  );
});

test("an edit, a revocation and a removal each clear what they end, and leave nothing behind", async () => {
  it.startFollowers();
  await addClients(["a", "b", "c"]);
  await put("warm", WARM);
  await send(["a"], -10);
  await send(["b", "c"], 5);
  await openBecomes(3);
  await put("warm", { ...WARM, above: 0 });
  await openBecomes(2);
  await it.api.call("POST /clients/:name/revoke", { name: "b" });
  await openBecomes(1, fastForwardUntil);
  await it.api.call("DELETE /alerts/:name", { name: "warm" });
  expect((await said()).slice(3)).toEqual([
    "a cleared alert_changed",
    "b cleared client_removed",
    "c cleared alert_removed",
  ]);
  expect(await it.store.redis.keys("*alert*")).toEqual([]);
  expect(await it.store.redis.hlen(consoleKeys.progress)).toBe(0);
});

test("the followers finish a removal that a crash cut short", async () => {
  it.startFollowers();
  await put("warm", WARM);
  await send(await addClients(["a"]), 0);
  await openBecomes(1);
  await it.store.redis.hdel(consoleKeys.alerts, "warm");
  await openBecomes(0, fastForwardUntil);
  expect(await said()).toEqual(["a raised", "a cleared alert_removed"]);
});

test("a new alert about silence watches a sender whose last message is only in the archive", async () => {
  it.startFollowers();
  await addClients(["a"]);
  await it.store.append([
    { from: "a", topic: "s/a", payload: "1" },
    { from: "a", topic: "cleared", content: { retain: true } },
  ]);
  const { store, log } = it.parts;
  const { receivedAt } = (await it.api.call("GET /messages", { query: {} })).items[0];
  const partition = store.partitionOf("a");
  const isArchived = async ({ part }) => part(partition).messages > 0;
  const history = openHistory(store, { archive }).archive;
  await fastForwardUntil(() => history.read(isArchived), "the archive");
  expect(await lastHeard(history, [partition], "cleared")).toEqual([]);
  await history.database.close();
  await it.store.trim();
  expect(await log.of(partition).forward(START, "+", 1)).toEqual([]);
  await put("quiet", { filter: "s/#", silentMs: 1000 });
  const [[, watch]] = await until(async () => {
    const watches = await new StoredAlerts(store).waiting.all();
    return watches.length > 0 && watches;
  }, "the watch");
  expect(watch).toMatchObject({ sender: "a", topic: "s/a", sinceMs: Date.parse(receivedAt) });
});

test("an alert that counts time is shown as paused, with the cause, while nobody can be heard", async () => {
  it.startFollowers();
  await put("long", { ...WARM, forMs: 1000 });
  await put("warm", WARM);
  await send(await addClients(["a"]), 0);
  const list = async () => (await it.api.call("GET /alerts")).items;
  await fastForwardUntil(async () => (await list()).some(({ pauseReason }) => pauseReason), "the pause");
  expect(await list()).toMatchObject([
    { name: "warm", state: "running" },
    { name: "long", state: "paused", pauseReason: "no gateway is running" },
  ]);
  await send(["a"], -20);
  await until(async () => (await list()).every(({ state }) => state === "running"), "the pause to end");
});

test.each([
  ["is cold", () => send(["a"], -20), "client_removed", []],
  ["is warm too", () => send(["a"], 0), "client_removed", ["a raised"]],
  ["finds the alert edited", () => put("warm", { ...WARM, above: 50 }), "alert_changed", []],
  ["finds it removed", () => it.api.call("DELETE /alerts/:name", { name: "warm" }), "alert_removed", []],
])("a name's new holder that %s learns nothing of the last one's alert", async (_, act, reason, own) => {
  const first = it.startFollowers();
  await put("warm", WARM);
  await send(await addClients(["a"]), 0);
  await openBecomes(1);
  expect(await said("leeds")).toEqual(["a raised"]);
  await first.close();
  await it.api.call("POST /clients/:name/revoke", { name: "a" });
  await it.api.call("DELETE /clients/:name", { name: "a", query: {} });
  await addClients(["a"], "york");
  await act();
  it.startFollowers();
  await until(async () => (await said()).length >= 2 + own.length, "the clear");
  expect(await said()).toEqual(["a raised", `a cleared ${reason}`, ...own]);
  expect(await said("york")).toEqual(own);
});

test("a token sees what is open only for its own site and its own filters", async () => {
  it.startFollowers();
  const names = [...(await addClients(["l1"])), ...(await addClients(["y1"], "york"))];
  await put("idle", { ...WARM, above: 100 });
  await put("warm", WARM);
  await send(names, 0);
  await openBecomes(2);
  expect((await it.api.call("GET /alerts")).items).toMatchObject([
    { name: "warm", open: 2 },
    { name: "idle", open: 0 },
  ]);
  const seenBy = async (name: string, limits: object) =>
    (await open(await it.apiFor({ name, scopes: ["read"], ...limits }))).map(({ from }) => from);
  expect(await seenBy("leeds", { where: { site: "leeds" } })).toEqual(["l1"]);
  expect(await seenBy("one", { read: ["$alerts/+/y1"] })).toEqual(["y1"]);
  expect(await seenBy("readings", { read: ["#"] })).toEqual([]);
});
