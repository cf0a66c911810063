import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { portableKeyPair } from "../../edge-client/src/protocol/x25519.ts";
import { DAY_MS } from "../../lib/service/duration.ts";
import { groupsIn } from "../../lib/store/groups.ts";
import constants from "../../proto/constants.json" with { type: "json" };
import { parseAccess } from "../../proto/ts/access.ts";
import { keyOf, keys } from "../../proto/ts/redis.ts";
import type { pb } from "../../proto/ts/server.ts";
import type { Api, ClientMatch, NewGroup } from "../api/index.ts";
import { Records } from "../src/clients/records.ts";
import { PENDING } from "../src/clients/states.ts";
import { PARTITIONS, problemOf, startConsole, type TestConsole } from "./fixture.ts";

let fixture: TestConsole;
let api: Api;

beforeAll(async () => {
  fixture = await startConsole();
  api = fixture.api;
});
afterAll(() => fixture.close());

const add = (body: NewGroup, caller = api) => caller.call("POST /groups", { body });
const revoke = (name: string, caller = api) => caller.call("POST /groups/:name/revoke", { name });
const remove = (name: string, caller = api) => caller.call("DELETE /groups/:name", { name });
const stored = async (name: string) => (await groupsIn(fixture.parts.store).get(name)) as pb.Group;
const stateOf = async (name: string) => (await api.call("GET /clients/:name", { name })).state;
const namesOf = async (query: ClientMatch) =>
  (await api.call("GET /clients", { query })).items.map(({ name }) => name);

/** Writes what a worker does when a device enrols through a group that needs approval. */
async function enrol(groupName: string, ...names: string[]): Promise<void> {
  const { id, role, suite, attributes } = await stored(groupName);
  const seats = Buffer.from(id).toString("hex");
  for (const name of names) {
    const own = { id: randomBytes(16), pendingSecret: randomBytes(32), createdAtMs: Date.now() };
    const record = { ...own, role, suite, attributes, state: PENDING, group: groupName };
    await new Records(fixture.parts.store).update(name, () => record);
    await fixture.store.redis
      .multi()
      .hset(keys.seats, `${seats}/${name}`, 1)
      .hincrby(keys.seats, seats, 1)
      .exec();
  }
}

describe("a group", () => {
  test("has its gateway vouched for to the device page", async () => {
    const answer = await fetch(`${fixture.url}/device/gateway.js`);
    expect(await answer.text()).toBe(`export default "${fixture.parts.addresses.gateway}";\n`);
  });

  test("has safe limits, and a link with its secret and only the public half of its key", async () => {
    const { group, link } = await add({ name: "kiosks", attributes: { site: "leeds" } });
    expect(group).toMatchObject({ role: "device", state: "open", maxClients: 100, needsApproval: false });
    expect(Date.parse(group.expiresAt) - Date.parse(group.createdAt)).toBe(7 * DAY_MS);
    const { secret, privateKey } = await stored("kiosks");
    expect(parseAccess(link)).toMatchObject({
      kind: "group link",
      name: "kiosks",
      secret: Uint8Array.from(secret),
      publicKey: portableKeyPair(Uint8Array.from(privateKey)).publicKey,
    });
    const shown = JSON.stringify([await api.call("GET /groups"), await fixture.store.audit()]);
    for (const key of [secret, privateKey])
      expect(shown).not.toContain(Buffer.from(key).toString("base64url"));
    expect(await api.call("GET /groups/:name", { name: "kiosks" })).toEqual(group);
  });

  test.each([
    [{ name: "kiosks" }, "exists", /exists/],
    [{ name: "a".repeat(49) }, "invalid", /48 characters/],
    [{ name: "a/b" }, "invalid", /letters/],
    [{ name: "a", role: "none" }, "invalid", /no role named/],
    [{ name: "a", maxClients: 0 }, "invalid", /maxClients/],
    [{ name: "a", maxClients: 1_000_001 }, "invalid", /maxClients/],
    [{ name: "a", ttlMs: 4000 * DAY_MS }, "invalid", /ttlMs/],
    [{ name: "a", attributes: { client: "x" } }, "invalid", /cannot be called/],
  ])("is refused as %j", async (body, code, detail) => {
    expect(await problemOf(add(body))).toMatchObject({ code, detail: expect.stringMatching(detail) });
  });

  test("is announced to every partition and audited at each change, and takes its seats with it", async () => {
    const hints = () => fixture.store.redis.xlen(keyOf(keys.changes, PARTITIONS - 1));
    for (const change of [() => add({ name: "brief" }), () => revoke("brief"), () => remove("brief")]) {
      const before = await hints();
      await change();
      expect(await hints()).toBe(before + 1);
    }
    const entries = (await fixture.store.audit()).filter(({ topic }) => topic === "$audit/group/brief");
    expect(entries.map(({ action }) => action)).toEqual(["group.add", "group.revoke", "group.remove"]);

    await Promise.all([add({ name: "two", maxClients: 2 }), add({ name: "other" })]);
    await enrol("other", "other-1");
    const others = await fixture.store.redis.hgetall(keys.seats);
    await enrol("two", "two-1", "two-2");
    const full = { state: "full", enrolled: 2, pending: 2 };
    expect(await api.call("GET /groups/:name", { name: "two" })).toMatchObject(full);
    expect((await problemOf(remove("two"))).code).toBe("not_revoked");
    expect((await revoke("two")).state).toBe("revoked");
    expect((await problemOf(remove("two"))).code).toBe("in_use");
    for (const name of ["two-1", "two-2"]) await api.call("POST /clients/:name/approve", { name });
    await remove("two");
    expect(await fixture.store.redis.hgetall(keys.seats)).toEqual(others);
    expect(await namesOf({ group: "two", state: "active" })).toEqual(["two-1", "two-2"]);
    expect((await add({ name: "two" })).group.enrolled).toBe(0);
  });

  test("keeps its role from removal, and from filters that its attributes do not fit, until it closes", async () => {
    const put = (filter: string) =>
      api.call("PUT /roles/:name", { name: "till", body: { publish: [filter], subscribe: [] } });
    await put("tills/{client}");
    await add({ name: "tills", role: "till", attributes: { site: "a/b" } });
    const inUse = { code: "in_use", detail: expect.stringContaining('group "tills"') };
    expect(await problemOf(api.call("DELETE /roles/:name", { name: "till" }))).toMatchObject(inUse);
    expect(await problemOf(put("tills/{site}"))).toMatchObject(inUse);
    await groupsIn(fixture.parts.store).put("tills", { ...(await stored("tills")), expiresAtMs: Date.now() });
    expect((await api.call("GET /groups/:name", { name: "tills" })).state).toBe("expired");
    await put("tills/{site}");
    expect((await problemOf(add({ name: "b", role: "till", attributes: { site: "#" } }))).code).toBe(
      "invalid",
    );
    await api.call("DELETE /roles/:name", { name: "till" });
  });

  test("gives a token no role that it could not give to a client", async () => {
    await add({ name: "apps", role: "app" });
    const installer = await fixture.apiFor({ name: "installer", scopes: ["clients"] });
    const viewer = await fixture.apiFor({ name: "viewer", scopes: ["clients:read"] });
    const local = await fixture.apiFor({ name: "local", scopes: ["clients"], where: { site: "leeds" } });
    await enrol("apps", "app-1");
    for (const call of [
      () => add({ name: "mine", role: "app" }, installer),
      () => revoke("apps", installer),
      () => remove("apps", installer),
      () => installer.call("POST /clients/:name/approve", { name: "app-1" }),
      () => add({ name: "mine" }, viewer),
      () => add({ name: "mine" }, local),
      () => local.call("GET /groups"),
    ])
      expect((await problemOf(call())).code).toBe("forbidden");
    await add({ name: "mine" }, installer);
    expect(new Set((await installer.call("GET /groups")).items.map(({ role }) => role))).toEqual(
      new Set(["device"]),
    );
  });

  test("that does not open is listed as quarantined, and can be removed", async () => {
    await fixture.store.redis.hset(keys.groups, "torn", randomBytes(90));
    expect((await api.call("GET /groups")).quarantined).toEqual(["torn"]);
    expect((await problemOf(revoke("torn"))).code).toBe("quarantined");
    await remove("torn");
    expect((await api.call("GET /groups")).quarantined).toBeUndefined();
  });

  test("is refused past the limit on their number", async () => {
    const { redis } = fixture.store;
    const room = constants.groups - (await redis.hlen(keys.groups));
    const fillers = Array.from({ length: room - 1 }, (_, index) => `filler-${index}`);
    await redis.hset(keys.groups, Object.fromEntries(fillers.map((name) => [name, "x"])));
    const outcomes = await Promise.allSettled([add({ name: "last-1" }), add({ name: "last-2" })]);
    await redis.hdel(keys.groups, ...fillers);
    expect(outcomes.map((outcome) => outcome.reason?.problem.code).sort()).toEqual(["too_many", undefined]);
  });
});

describe("a pending client", () => {
  const match = { group: "meters" };
  const bulk = (action: "invite" | "approve", expected: number) =>
    api.call("POST /clients/bulk", { body: { match, action, expected } });

  beforeAll(async () => {
    await add({ name: "meters", needsApproval: true });
    await enrol("meters", "m1", "m2", "m3");
  });

  test("is approved by nothing else that is done to it", async () => {
    const name = "m1";
    const csv = Buffer.from("name\nm1\n");
    for (const call of [
      () => api.call("POST /clients/:name/invite", { name, body: {} }),
      () => api.call("POST /clients/:name/rotate", { name }),
      () => api.call("POST /clients", { body: { name, access: "credential" } }),
      () => api.call("POST /clients/import", { query: {}, body: csv }),
    ])
      expect((await problemOf(call())).detail).toContain("waits for approval");
    expect(await bulk("invite", 3)).toEqual({ matched: 3, changed: 0, items: [] });
    await api.call("PATCH /clients/:name", { name, body: { attributes: { floor: "2" } } });
    await fixture.parts.sweeper.run();
    expect(await namesOf({ ...match, state: "pending" })).toEqual(["m1", "m2", "m3"]);
    expect(await namesOf({ ...match, state: "active" })).toEqual([]);
  });

  test("that was turned away stays so when the rest are approved, and one that came unseen stops that", async () => {
    const recordOf = async (name: string) => (await new Records(fixture.parts.store).read(name)).record;
    const [first, second] = [await recordOf("m1"), await recordOf("m2")];
    await api.call("POST /clients/:name/revoke", { name: "m2" });
    expect((await problemOf(api.call("POST /clients/:name/approve", { name: "m2" }))).code).toBe(
      "not_active",
    );
    await enrol("meters", "m4");
    expect((await problemOf(bulk("approve", 3))).code).toBe("conflict");
    expect((await bulk("approve", 4)).changed).toBe(3);
    expect(await Promise.all(["m1", "m2", "m4", "other-1"].map(stateOf))).toEqual([
      "active",
      "revoked",
      "active",
      "pending",
    ]);
    const [approved, revoked] = [await recordOf("m1"), await recordOf("m2")];
    expect([approved.secret, revoked.deadSecrets[0].secret]).toEqual([
      first.pendingSecret,
      second.pendingSecret,
    ]);
    expect(
      [approved.pendingSecret, revoked.pendingSecret, revoked.secret].map(({ length }) => length),
    ).toEqual([0, 0, 0]);
    expect((await fixture.store.audit()).findLast(({ target }) => target === "m4")).toMatchObject({
      action: "client.approve",
      changes: { state: { from: "pending", to: "active" } },
    });
  });

  test("leaves no trace of its group on a later client of its name", async () => {
    expect((await api.call("POST /clients", { body: { name: "m2" } })).client.group).toBeUndefined();
  });
});
