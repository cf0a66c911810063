import { afterAll, beforeAll, expect, test } from "vitest";
import { keyOf, keys, partitionOf } from "../../proto/ts/redis.ts";
import type { Api, ClientChange, NewClient } from "../api/index.ts";
import { PARTITIONS, problemOf, startConsole, type TestConsole } from "./fixture.ts";

const ROLES = { nested: "doors/{site}/{zone}/#", loose: "zones/{zone}/#", reversed: "doors/{zone}/{site}/#" };

let it: TestConsole;
/** Manages the clients of Leeds. */
let leeds: Api;
beforeAll(async () => {
  it = await startConsole();
  for (const [name, filter] of Object.entries(ROLES))
    await it.api.call("PUT /roles/:name", { name, body: { publish: [], subscribe: [filter] } });
  const list =
    "name,role,site\nown,device,leeds\ntheirs,device,york\ntheir-app,app,york\ngone,device,york\nnone,device,\n";
  await it.api.call("POST /clients/import", { query: {}, body: Buffer.from(list) });
  await it.api.call("POST /clients/:name/revoke", { name: "gone" });
  const roles = ["device", ...Object.keys(ROLES)];
  leeds = await it.apiFor({ name: "leeds", scopes: ["clients"], roles, where: { site: "leeds" } });
});
afterAll(() => it.close());

const add = (body: NewClient) => leeds.call("POST /clients", { body });
const patch = (name: string, body: ClientChange) => leeds.call("PATCH /clients/:name", { name, body });
const statusOf = async (call: Promise<unknown>) => (await problemOf(call)).status;

test("lists, totals and counts cover the token's own clients, and clients:read only looks", async () => {
  const viewer = await it.apiFor({ name: "viewer", scopes: ["clients:read"], where: { site: "york" } });
  expect(await viewer.call("GET /clients", { query: {} })).toMatchObject({
    total: 3,
    items: [{ name: "gone" }, { name: "their-app" }, { name: "theirs" }],
  });
  expect((await viewer.call("GET /clients", { query: { where: "site=leeds" } })).total).toBe(0);
  expect((await viewer.call("GET /roles")).items[0]).toMatchObject({ name: "device", clients: 1 });
  expect(await statusOf(viewer.call("POST /clients/:name/revoke", { name: "theirs" }))).toBe(403);
});

test("another site's client is answered like one that does not exist, whatever its role or its record's state", async () => {
  await it.store.redis.hset(
    keyOf(keys.clients, partitionOf("damaged", PARTITIONS)),
    "damaged",
    "x".repeat(80),
  );
  for (const name of ["theirs", "their-app", "gone", "none", "damaged", "nobody"]) {
    const calls = [
      leeds.call("GET /clients/:name", { name }),
      leeds.call("PATCH /clients/:name", { name, body: { attributes: { site: "leeds" } }, ifMatch: "old" }),
      leeds.call("POST /clients/:name/invite", { name, body: {} }),
      leeds.call("POST /clients/:name/rotate", { name }),
      leeds.call("POST /clients/:name/revoke", { name }),
      leeds.call("DELETE /clients/:name", { name }),
    ];
    for (const problem of await Promise.all(calls.map(problemOf)))
      expect(problem).toMatchObject({ status: 404, detail: `there is no client named "${name}"` });
  }
});

test("new clients join the token's site, and none is added elsewhere, moved out or taken over", async () => {
  const importCsv = (text: string) =>
    leeds.call("POST /clients/import", { query: {}, body: Buffer.from(text) });
  expect((await add({ name: "new" })).client.attributes).toEqual({ site: "leeds" });
  expect((await importCsv("name\nlisted\n")).items[0]?.client.attributes).toEqual({ site: "leeds" });
  expect(await statusOf(add({ name: "away", attributes: { site: "york" } }))).toBe(403);
  expect((await problemOf(importCsv("name,site\naway,york\ngone,\n"))).errors).toHaveLength(2);
  expect(await statusOf(patch("own", { attributes: { site: "york" } }))).toBe(403);
  expect(await statusOf(patch("own", { attributes: {} }))).toBe(403);
  expect(await statusOf(patch("own", { role: "app" }))).toBe(403);
  for (const name of ["gone", "theirs"])
    expect((await problemOf(add({ name }))).detail).toContain("is taken");
});

test("a bulk change reaches only the token's own clients, and cannot move them out", async () => {
  const { total: expected } = await leeds.call("GET /clients", { query: {} });
  const change = (attributes: Record<string, string | null>) =>
    leeds.call("POST /clients/bulk", { body: { match: {}, expected, action: "change", attributes } });
  expect(await statusOf(change({ site: null }))).toBe(403);
  await change({ floor: "2" });
  const { items } = await it.api.call("GET /clients", { query: { where: "floor=2" } });
  expect(items.map(({ attributes }) => attributes.site)).toEqual(Array(expected).fill("leeds"));
});

test("another attribute goes into a topic only after the token's own, in one step or in two", async () => {
  const attributes = { site: "leeds", zone: "york-dock" };
  await add({ name: "door", role: "nested", attributes });
  for (const role of ["loose", "reversed"]) {
    expect((await problemOf(add({ name: "wide", role, attributes }))).detail).toContain(
      "cannot choose the zone",
    );
    expect(await statusOf(patch("door", { role }))).toBe(403);
  }
  await add({ name: "wide", role: "loose" });
  expect(await statusOf(patch("wide", { attributes }))).toBe(403);
});

test("what an admin has set stays, while the token changes the rest", async () => {
  const attributes = { site: "leeds", zone: "leeds-dock" };
  await it.api.call("POST /clients", { body: { name: "dock", role: "loose", attributes } });
  expect((await patch("dock", { attributes: { ...attributes, note: "a / b" } })).attributes.note).toBe(
    "a / b",
  );
  expect(await statusOf(patch("dock", { attributes: { ...attributes, zone: "york-dock" } }))).toBe(403);
});

test("the error for a missing role names no role that the token lacks", async () => {
  const api = await it.apiFor({
    name: "early",
    scopes: ["clients"],
    roles: ["picker"],
    where: { site: "leeds" },
  });
  const { detail } = await problemOf(api.call("POST /clients", { body: { name: "x", role: "picker" } }));
  expect(detail).toBe('there is no role named "picker"; ask an admin to add it');
});

test("a burst does not take a site past its number of consumers", async () => {
  const api = await it.apiFor({ name: "greedy", scopes: ["read"], where: { site: "hull" } });
  const puts = Array.from({ length: 130 }, (_, index) =>
    api.call("PUT /consumers/:name", { name: `c${index}`, body: {} }),
  );
  expect((await Promise.allSettled(puts)).filter(({ status }) => status === "fulfilled")).toHaveLength(100);
});

test("a token with `audit` alone can be kept to a part of the trail", async () => {
  const api = await it.apiFor({ name: "part", scopes: ["audit"], read: ["$audit/client/#"] });
  const read = (filter: string) => api.call("GET /messages", { query: { filter } });
  expect((await read("$audit/client/own")).items).toEqual([]);
  for (const filter of ["$audit/#", "#"]) expect(await statusOf(read(filter))).toBe(403);
});
