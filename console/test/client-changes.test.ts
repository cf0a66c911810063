// Bulk changes, versions, expiry, and the audit entries of them all.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { parseAccess } from "../../proto/ts/access.ts";
import type { BulkChange, ClientMatch, NewClient } from "../api/index.ts";
import { Directory } from "../src/clients/directory.ts";
import { ACTIVE, Records } from "../src/clients/records.ts";
import { Sweeper } from "../src/clients/sweeper.ts";
import { problemOf, startConsole, type TestConsole } from "./fixture.ts";

const HOUR_MS = 3_600_000;

let it: TestConsole;
let records: Records;
beforeEach(async () => {
  it = await startConsole();
  // The tests sweep when they choose to.
  it.parts.sweeper.close();
  records = new Records(it.parts.store);
});
afterEach(() => {
  vi.restoreAllMocks();
  return it.close();
});

const add = (body: NewClient) => it.api.call("POST /clients", { body });
const get = (name: string) => it.api.call("GET /clients/:name", { name });
const bulk = (body: BulkChange) => it.api.call("POST /clients/bulk", { body });
const total = async (query: ClientMatch) => (await it.api.call("GET /clients", { query })).total;
const audited = async (action: string) => (await it.store.audit()).filter((entry) => entry.action === action);
const putRole = (filter: string, ifMatch?: string) =>
  it.api.call("PUT /roles/:name", { name: "picker", body: { publish: [filter], subscribe: [] }, ifMatch });

/** Even numbers are in Leeds, and odd ones in York. */
function importFleet(size: number) {
  const rows = Array.from({ length: size }, (_, n) => `t${1000 + n},${n % 2 ? "york" : "leeds"},bay ${n}\n`);
  return it.api.call("POST /clients/import", {
    query: {},
    body: Buffer.from(`name,site,bay\n${rows.join("")}`),
  });
}

/** Runs `rival` just before the nth write from now, as another process might. */
function beforeWrite(nth: number, rival: () => Promise<unknown>) {
  const { swap } = Records.prototype;
  let calls = 0;
  vi.spyOn(Records.prototype, "swap").mockImplementation(async function (this: Records, ...call) {
    if (++calls === nth) await rival();
    return swap.apply(this, call);
  });
}

describe("many at once", () => {
  const leeds = { match: { where: "site=leeds" }, expected: 50 };
  beforeEach(() => importFleet(100));

  test("a change sets a role and some attributes of those that match, and leaves the rest", async () => {
    await putRole("scans/{site}");
    const change = {
      ...leeds,
      action: "change",
      role: "picker",
      attributes: { floor: "2", bay: null },
    } as const;
    expect(await bulk(change)).toEqual({ matched: 50, changed: 50, items: [] });
    expect((await get("t1000")).attributes).toEqual({ site: "leeds", floor: "2" });
    expect(await get("t1001")).toMatchObject({ role: "device", attributes: { bay: "bay 1" } });
    expect(await bulk(change)).toMatchObject({ matched: 50, changed: 0 });
    const entries = await audited("client.change");
    expect(entries).toHaveLength(50);
    expect(entries.find(({ target }) => target === "t1000")?.changes).toEqual({
      role: { from: "device", to: "picker" },
      "attributes.bay": { from: "bay 0" },
      "attributes.floor": { to: "2" },
    });
  });

  test("a wrong count, a stray field or one unfit client changes nothing", async () => {
    await putRole("scans/{bay}");
    await it.api.call("PATCH /clients/:name", {
      name: "t1098",
      body: { attributes: { site: "leeds", bay: "a/b" } },
    });
    const trail = await it.store.audit();
    const refusal = (body: Partial<BulkChange>) => problemOf(bulk({ ...leeds, action: "revoke", ...body }));
    expect(await refusal({ expected: 49 })).toMatchObject({
      status: 409,
      detail: expect.stringContaining("is 50"),
    });
    expect((await refusal({ role: "device" })).detail).toContain('use "match"');
    expect((await refusal({ action: "change" })).detail).toContain("needs");
    expect((await refusal({ action: "change", role: "picker" })).detail).toMatch(
      /nothing was changed: "t1098"/,
    );
    expect(await it.store.audit()).toEqual(trail);
  });

  test("inviting gives each its own invite, and brings revoked clients back only when they are asked for", async () => {
    await it.api.call("POST /clients/:name/revoke", { name: "t1000" });
    const { changed, items } = await bulk({ ...leeds, action: "invite" });
    expect(changed).toBe(49);
    expect(items.map(({ client }) => client.name)).toEqual(
      Array.from({ length: 49 }, (_, n) => `t${1002 + 2 * n}`),
    );
    const stored = (await records.read("t1002")).record?.secret ?? [];
    expect([...parseAccess(items[0]?.invite ?? "").secret]).toEqual([...stored]);
    await bulk({ match: { state: "revoked" }, expected: 1, action: "invite" });
    expect((await get("t1000")).state).toBe("invited");
  });

  test("what others write meanwhile is kept, and a client that has left the search is passed over", async () => {
    beforeWrite(1, async () => {
      for (let n = 1002; n < 1100; n += 2) await records.update(`t${n}`, () => ({ state: ACTIVE }));
      await records.update("t1000", () => ({ attributes: [] }));
    });
    expect(await bulk({ ...leeds, action: "change", attributes: { floor: "2" } })).toMatchObject({
      changed: 49,
    });
    expect(await total({ where: "floor=2", state: "active" })).toBe(49);
    expect(await audited("client.change")).toHaveLength(49);
  });

  test("one that is cut short says how far it came, has audited just that, and can be run again", async () => {
    beforeWrite(5, () => Promise.reject(new Error("BUSY Redis is busy running a script")));
    const { status, detail } = await problemOf(bulk({ ...leeds, action: "revoke" }));
    const done = await total({ state: "revoked" });
    expect([status, detail]).toEqual([503, expect.stringContaining(`after ${done} or more of 50`)]);
    expect(await audited("client.revoke")).toHaveLength(done);
    expect(await bulk({ ...leeds, action: "revoke" })).toMatchObject({ changed: 50 - done });
  });
});

describe("versions", () => {
  const name = "a";
  const patch = (site: string, ifMatch?: string) =>
    it.api.call("PATCH /clients/:name", { name, body: { attributes: { site } }, ifMatch });

  test("a client's version outlasts its enrolment, and a colleague's change ends it for every route", async () => {
    const { version: ifMatch } = (await add({ name })).client;
    await records.update(name, () => ({
      state: ACTIVE,
      secret: Buffer.alloc(32, 1),
      rotatedAtMs: Date.now(),
    }));
    expect((await it.api.fetch("GET /clients/:name", { name })).headers.get("etag")).toBe(`"${ifMatch}"`);
    await patch("york", ifMatch);
    const stale = await Promise.all(
      [
        patch("leeds", ifMatch),
        it.api.call("POST /clients/:name/invite", { name, body: {}, ifMatch }),
        it.api.call("POST /clients/:name/rotate", { name, ifMatch }),
        it.api.call("POST /clients/:name/revoke", { name, ifMatch }),
        it.api.call("DELETE /clients/:name", { name, ifMatch }),
      ].map(problemOf),
    );
    expect(stale.map(({ code }) => code)).toEqual(Array(5).fill("stale"));
    expect(await get(name)).toMatchObject({ state: "active", attributes: { site: "york" } });
  });

  test("a change that lands between the check and the write is not undone", async () => {
    const { version } = (await add({ name })).client;
    beforeWrite(1, () => patch("york"));
    expect((await problemOf(patch("leeds", version))).status).toBe(412);
  });

  test("of edits to a role from one version, one is made", async () => {
    const { version } = await putRole("a");
    const outcomes = await Promise.allSettled(["b", "c", "d"].map((filter) => putRole(filter, version)));
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    const remove = (ifMatch?: string) => it.api.call("DELETE /roles/:name", { name: "picker", ifMatch });
    expect((await problemOf(remove(version))).code).toBe("stale");
    await remove((await it.api.call("GET /roles")).items.at(-1)?.version);
    expect((await problemOf(putRole("e", version))).detail).toContain("removed");
  });
});

describe("expiry", () => {
  const expire = (name: string) => records.update(name, () => ({ expiresAtMs: Date.now() - 1 }));

  test("no invite outlives its client", async () => {
    const { client } = await add({ name: "a", ttlMs: HOUR_MS });
    expect(Date.parse(client.expiresAt ?? "") - Date.parse(client.createdAt)).toBe(HOUR_MS);
    const again = await it.api.call("POST /clients/:name/invite", { name: "a", body: {} });
    const listed = await it.api.call("POST /clients/import", {
      query: { ttlMs: HOUR_MS },
      body: Buffer.from("name\nb\n"),
    });
    for (const each of [client, again.client, listed.items[0]?.client])
      expect(each?.inviteExpiresAt).toBe(each?.expiresAt ?? "an expiry");
  });

  test("until it is swept it counts as revoked, and its name starts afresh", async () => {
    await add({ name: "a", ttlMs: HOUR_MS });
    const { id } = await expire("a");
    expect([(await get("a")).state, await total({ state: "revoked" })]).toEqual(["revoked", 1]);
    const invite = it.api.call("POST /clients/:name/invite", { name: "a", body: {} });
    expect((await problemOf(invite)).detail).toContain("is up");
    expect((await add({ name: "a" })).client.expiresAt).toBeUndefined();
    expect((await records.read("a")).record?.id).not.toEqual(id);
  });

  test("two consoles remove each client once, and leave those whose time is not up", async () => {
    await importFleet(40);
    await add({ name: "later", ttlMs: HOUR_MS });
    for (let n = 1000; n < 1030; n++) await expire(`t${n}`);
    const { store, sweeper } = it.parts;
    const other = new Sweeper(store, records, new Directory(store, records));
    other.close();
    await Promise.all([sweeper.run(), other.run()]);
    expect(await total({})).toBe(11);
    expect((await audited("client.expire")).map(({ actor }) => actor)).toEqual(Array(30).fill("$console"));
  });

  test("a sweep spares a client that took the name meanwhile", async () => {
    await add({ name: "a" });
    await expire("a");
    beforeWrite(1, () => add({ name: "a" }));
    await it.parts.sweeper.run();
    expect((await get("a")).state).toBe("invited");
  });
});

describe("the audit trail", () => {
  test("tells a client's and a role's life, and holds no secret", async () => {
    const name = "AA:BB";
    await putRole("a");
    await putRole("b");
    const first = await add({ name, access: "credential", attributes: { site: "leeds" } });
    const api = await it.apiFor({ name: "ops", scopes: ["clients"] });
    const second = await api.call("POST /clients/:name/rotate", { name });
    const third = await api.call("POST /clients/:name/invite", { name, body: {} });
    for (const _again of [1, 2]) await api.call("POST /clients/:name/revoke", { name });
    await api.call("DELETE /clients/:name", { name });
    await it.api.call("DELETE /roles/:name", { name: "picker" });

    const trail = (await it.store.audit()).filter(({ action }) => !action.startsWith("token."));
    expect(trail).toMatchObject([
      { actor: "admin", action: "role.set", topic: "$audit/role/picker" },
      { action: "role.set", changes: { publish: { from: ["a"], to: ["b"] } } },
      { action: "client.add", topic: "$audit/client/AA:BB", changes: { "attributes.site": { to: "leeds" } } },
      { actor: "ops", action: "client.rotate", changes: { rotatedAt: { to: second.client.rotatedAt } } },
      { action: "client.invite", changes: { access: { from: "credential", to: "invite" } } },
      { action: "client.revoke", changes: { state: { from: "invited", to: "revoked" } } },
      { action: "client.remove", target: name },
      { action: "role.remove", changes: { publish: { from: ["b"] } } },
    ]);
    for (const { credential, invite } of [first, second, third]) {
      const secret = Buffer.from(parseAccess(credential ?? invite ?? "").secret);
      for (const form of [secret.toString("base64url"), secret.toString("hex"), secret.join()])
        expect(JSON.stringify(trail)).not.toContain(form);
    }
  });

  test("has an entry for each client that an import added, and for each that its undoing removed", async () => {
    beforeWrite(5, () => Promise.reject(new Error("BUSY Redis is busy running a script")));
    await problemOf(importFleet(100));
    const targets = async (action: string) => (await audited(action)).map(({ target }) => target).sort();
    expect((await targets("client.import")).length).toBeGreaterThan(0);
    expect(await targets("client.undo-import")).toEqual(await targets("client.import"));
  });
});
