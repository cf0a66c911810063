import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { NewGroup } from "../../console/api/index.ts";
import { parseAccess } from "../../proto/ts/access.ts";
import { noticeFrame } from "../../proto/ts/frames.ts";
import { keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { wire } from "../../proto/ts/wire.ts";
import { vaultOf } from "../faults/stored.ts";
import { loggedTexts, secretsIn } from "../support/evidence.ts";
import { CONTROL } from "../support/false-gateway.ts";
import { falseWelcome } from "../support/false-worker.ts";
import { frameRelay } from "../support/frame-relay.ts";
import { reach, upTo, useSystem } from "../support/sdk-fixture.ts";

const { system, start } = useSystem();

const addGroup = async (body: NewGroup) => (await system.api.call("POST /groups", { body })).link;
const describeGroup = (name: string) => system.api.call("GET /groups/:name", { name });
const membersOf = async (group: string) =>
  (await system.api.call("GET /clients", { query: { group } })).items;
const codeOf = (connecting: Promise<unknown>) =>
  connecting.then(
    () => "connected",
    ({ code }) => code,
  );

function storedSecrets(namespace: string, name: string): string[] {
  const folder = join(system.dir, "clients", namespace, name);
  return readdirSync(folder)
    .filter((file) => file.endsWith(".secret"))
    .flatMap((file) => JSON.parse(readFileSync(join(folder, file), "utf8")).secret ?? []);
}

test("of forty devices that race for ten seats, ten enrol, each with the group's role and attributes", async () => {
  const add = ["group", "add", "race", "--max", "10", "--role", "app", "--attribute", "site=leeds"];
  const link = (await system.cli(add)).stdout;
  const codes = await Promise.all(upTo(40).map(() => codeOf(start(link, { storage: "memory" }))));
  expect(codes.sort()).toEqual([...Array(10).fill("connected"), ...Array(30).fill("group_full")]);
  const member = {
    role: "app",
    attributes: { site: "leeds" },
    name: expect.stringMatching(/^race-[a-z2-7]{10}$/),
  };
  expect(await membersOf("race")).toMatchObject(Array(10).fill(member));
  expect((await system.cli(["group", "list"])).stdout).toMatch(/race +app +full +10 of 10/);

  const late = await start(link, { namespace: "late", wait: false });
  await reach(late, "stopped");
  expect(late.status).toMatchObject({ error: { code: "group_full" } });
  expect(await codeOf(start(undefined, { namespace: "late" }))).toBe("not_enrolled");
});

test("a name in use is never taken over, and of several devices that want a free one, one gets it", async () => {
  const link = await addGroup({ name: "names" });
  const owner = await start((await system.addCredential("owner")).text);
  await system.addInvite("invitee");
  for (const name of ["owner", "invitee"])
    expect(await codeOf(start(link, { name, storage: "memory" }))).toBe("name_taken");
  await owner.publish("sensors/owner/t", 1);
  const codes = await Promise.all(
    upTo(5).map(() => codeOf(start(link, { name: "wanted", storage: "memory" }))),
  );
  expect(codes.sort()).toEqual(["connected", ...Array(4).fill("name_taken")]);
  expect((await describeGroup("names")).enrolled).toBe(1);
});

test("one storage is one client: from two starts at once, offline, after revocation, and after a new invite", async () => {
  const link = await addGroup({ name: "kiosks" });
  const kiosk = { namespace: "kiosk" };
  const [first, second] = await Promise.all([start(link, kiosk), start(link, kiosk)]);
  const { name } = first;
  expect(second.name).toBe(name);
  await system.cli(["group", "revoke", "kiosks"]);
  await first.publish(`sensors/${name}/t`, "running");
  expect(await codeOf(start(link, { storage: "memory" }))).toBe("group_closed");
  await Promise.all([first.close(), second.close()]);

  const dead = await frameRelay(system.gatewayUrl);
  dead.up = () => [];
  const offline = await start(link, { ...kiosk, gateway: dead.url });
  await offline.enqueue(`sensors/${name}/t`, "offline");
  await offline.close();
  await system.cli(["group", "remove", "kiosks"]);
  const { invite } = await system.api.call("POST /clients/:name/invite", { name, body: {} });
  await (await start(invite, kiosk)).close();
  await (await start(link, kiosk)).publish(`sensors/${name}/t`, "invited");
  // As after a firmware update that brings another link.
  const newer = await addGroup({ name: "kiosks" });
  await (await start(newer, { ...kiosk, name })).publish(`sensors/${name}/t`, "updated");
  expect((await start(newer, kiosk)).name).toBe(name);

  const sent = ["running", "offline", "invited", "updated"];
  expect((await loggedTexts(system, `sensors/${name}/t`)).sort()).toEqual(sent.sort());
  expect(await membersOf("kiosks")).toHaveLength(1);
});

test("a device whose answer was lost, and whose secret false notices then deny, still enrols once", async () => {
  const link = await addGroup({ name: "lost" });
  const relay = await frameRelay(system.gatewayUrl);
  const { REASON_SESSION_LOST, REASON_UNKNOWN_CLIENT } = wire.Reason;
  // Each takes the place of a `ready`.
  const reasons = [REASON_SESSION_LOST, REASON_UNKNOWN_CLIENT, REASON_UNKNOWN_CLIENT];
  const notices = reasons.map((reason) => noticeFrame({ reason }));
  relay.down = (frame) => [(frame[0] === CONTROL && notices.shift()) || frame];
  const { name } = await start(link, { namespace: "lost", gateway: relay.url });
  expect(notices).toEqual([]);
  expect(await membersOf("lost")).toMatchObject([{ name }]);
  expect((await describeGroup("lost")).enrolled).toBe(1);
});

test("a name that was lost in a race is not taken up by a later start that gives none", async () => {
  const link = await addGroup({ name: "rivals" });
  const relay = await frameRelay(system.gatewayUrl);
  relay.up = async (frame) => {
    if (frame[0] === CONTROL) await start(link, { name: "prize", storage: "memory" });
    return [frame];
  };
  const loser = { namespace: "loser" };
  expect(await codeOf(start(link, { ...loser, name: "prize", gateway: relay.url }))).toBe("name_taken");
  expect(await codeOf(start(undefined, loser))).toBe("not_enrolled");
  expect((await start(link, loser)).name).toMatch(/^rivals-/);
});

test("a device waits for approval with its outbox, through a restart, and goes on or stops by itself", async () => {
  const link = await addGroup({ name: "vetted", needsApproval: true });
  const before = await start(link, { name: "good" });
  expect(before.status).toMatchObject({ state: "waiting", error: { code: "awaiting_approval" } });
  await before.enqueue("sensors/good/t", "kept");
  await before.close();
  expect(await codeOf(start(link, { name: "good", wait: true }))).toBe("awaiting_approval");
  const [good, bad] = await Promise.all(["good", "bad", "late"].map((name) => start(link, { name })));
  expect(await describeGroup("vetted")).toMatchObject({ enrolled: 3, pending: 3 });
  expect(await loggedTexts(system, "sensors/good/t")).toEqual([]);

  const mistaken = await system.tryCli(["group", "approve", "vetted", "bad", "owner-2"]);
  expect(mistaken.stderr).toContain('no client named "owner-2"');
  await system.cli(["group", "approve", "vetted", "good"]);
  await system.api.call("POST /clients/:name/revoke", { name: "bad" });
  await system.cli(["group", "approve", "vetted", "--yes"]);
  await Promise.all([good.flush(), reach(bad, "stopped")]);
  expect(bad.status).toMatchObject({ error: { code: "revoked" } });
  expect(await loggedTexts(system, "sensors/good/t")).toEqual(["kept"]);
  expect((await membersOf("vetted")).map(({ state }) => state)).toEqual(["revoked", "active", "active"]);
});

test("the gateway sees no secret, and the device does not store the group's", async () => {
  const link = await addGroup({ name: "tapped" });
  const relay = await frameRelay(system.gatewayUrl);
  const seen: Uint8Array[] = [];
  relay.up = relay.down = (frame) => {
    seen.push(frame);
    return [frame];
  };
  const client = await start(link, { name: "watched", gateway: relay.url });
  await client.publish("sensors/watched/t", "a private reading");
  const { secret } = parseAccess(link);
  const stored = storedSecrets("default", "watched");
  expect(stored).toHaveLength(1);
  expect(stored).not.toContain(Buffer.from(secret).toString("hex"));
  const sought = {
    secret,
    own: Buffer.from(stored[0], "hex"),
    reading: "a private reading",
    name: "watched",
  };
  expect(secretsIn(Buffer.concat(seen), sought)).toEqual(["name"]);
});

test("a false worker that has the link cannot answer, though it could with the group's private key", async () => {
  const link = await addGroup({ name: "posed" });
  const sealed = await system.redis().hgetBuffer(keys.groups, "posed");
  const { privateKey } = pb.Group.decode(vaultOf(system).open([keys.groups, "posed"], sealed));
  const relay = await frameRelay(system.gatewayUrl);
  const answerWith = (key?: Uint8Array) => {
    relay.up = (frame, client) => {
      client.send(falseWelcome(frame, parseAccess(link), key, { refusal: wire.Reason.REASON_GROUP_FULL }));
      // This ends the attempt, unless the welcome has.
      client.send(noticeFrame({ reason: wire.Reason.REASON_UNSUPPORTED_VERSION }));
      return [];
    };
    return codeOf(start(link, { storage: "memory", gateway: relay.url }));
  };
  expect(await answerWith(Uint8Array.from(privateKey))).toBe("group_full");
  expect(await answerWith(new Uint8Array(32).fill(9))).toBe("unsupported_version");
  expect(await answerWith(undefined)).toBe("unsupported_version");
});

test("pub enrols once through a link, and key rotate lists the open groups and leaves their links working", async () => {
  const link = await addGroup({ name: "scripts" });
  const file = join(system.dir, "link.txt");
  writeFileSync(file, `\ufeff${link}\r\n`);
  const env = { XDG_STATE_HOME: join(system.dir, "state") };
  const publish = (...more: string[]) =>
    system.cli(["pub", "sensors/script/t", "--as", file, ...more], { env, input: "1\n" });
  await publish("--name", "script");
  await publish();
  expect(await membersOf("scripts")).toMatchObject([{ name: "script" }]);

  const pending = await start(await addGroup({ name: "ended", needsApproval: true }), { name: "overdue" });
  await system.api.call("POST /groups/:name/revoke", { name: "ended" });
  const listed = (await system.cli(["key", "rotate"])).stdout.split("\n");
  expect(listed).toContain("group scripts");
  expect(listed).not.toContain("group ended");
  expect(await membersOf("ended")).toMatchObject([{ state: "pending", rotationPending: true }]);
  await system.api.call("POST /clients/:name/approve", { name: "overdue" });
  await pending.publish("sensors/overdue/t", 1);
  expect(await membersOf("ended")).toMatchObject([{ state: "active", rotationPending: false }]);
  expect(await codeOf(start(link, { storage: "memory" }))).toBe("connected");
});
