// A rotation that is cut short, and services that are away or lack the key.
import { spawn } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withSealedStore } from "../../cli/src/rotation/action.ts";
import { Rotation } from "../../cli/src/rotation/rotation.ts";
import { vaultOf } from "../../lib/store/key-file.ts";
import { FORMAT_PLACE } from "../../proto/ts/vault.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { textsIn, workerMetric } from "../faults/stored.ts";
import { keepSending, keyIdsOfHashes } from "../support/rotation.ts";
import { useSystem } from "../support/sdk-fixture.ts";
import { freePort, untilReady } from "../support/servers.ts";
import { Running } from "../support/system.ts";

const { system, start, add } = useSystem({ env: { EDGESEAL_PARTITIONS: "4" } });
const keyFile = system.folder.masterKey;
const login = () => ({ redis: system.addresses.redis, redisPasswordFile: system.folder.redisPassword });

function rotate(onStep: (step: string) => void = () => {}, patienceMs?: number) {
  return withSealedStore(login(), vaultOf(keyFile), (store) =>
    new Rotation(store, keyFile, { step: onStep, progress: onStep }, patienceMs).run(),
  );
}

/** Throws unless the file on the disk would start a service. */
async function storedRing() {
  const vault = vaultOf(keyFile);
  vault.adopt(await system.redis().hgetBuffer(...FORMAT_PLACE));
  return vault.ring;
}

async function expectFinished(rotations: number): Promise<void> {
  const ring = await storedRing();
  expect([ring.earlier.length, ring.rotating, ring.offered.length]).toEqual([rotations, false, 1]);
  expect(await keyIdsOfHashes(system.redis())).toEqual([ring.current.id]);
  expect(await workerMetric(system, "edgeseal_damaged_values_total")).toBe(0);
}

test("cut short at each step in turn, it leaves a working key on the disk, and ends well", async () => {
  const meter = await start(await system.addInvite("meter"));
  const stop = keepSending((text) => meter.publish("sensors/meter/n", text));
  const cuts = new Set<string>();
  const cut = new Error("cut");
  const cutAtNewStep = (step: string): void => {
    // Within the two long steps, once each.
    if (/^Clients: [^2]/.test(step)) return;
    const name = step.replace(/^Sealed \d.*/, "Sealed some");
    if (cuts.has(name)) return;
    cuts.add(name);
    throw cut;
  };
  while (
    (await rotate(cutAtNewStep).catch((error) => (error === cut ? cut : Promise.reject(error)))) === cut
  ) {
    const { rotating } = await storedRing();
    if ([...cuts].at(-1) !== "Sealed some") continue;
    expect([rotating, (await keyIdsOfHashes(system.redis())).length]).toEqual([true, 2]);
    expect((await system.tryCli(["backup", "half.backup"])).stderr).toContain("being rotated");
    expect((await system.cli(["status"])).stdout).toContain("rotation of the master key is unfinished");
    await system.kill("worker");
    await system.kill("console");
  }
  expect(cuts.size).toBe(13);
  const sent = await stop();
  expect(await textsIn(system, "sensors/meter/n")).toEqual(sent);
  await expectFinished(1);
}, 240_000);

test("killed outright, it is finished by the next one, even on a system that is stopped", async () => {
  await (await system.startCli(["key", "rotate"]).waitFor("Waiting for the services to seal")).stop(
    "SIGKILL",
  );
  await system.stop();
  expect((await system.cli(["key", "rotate"])).stderr).toContain("begun earlier");
  await system.start();
  await expectFinished(2);
  expect((await textsIn(system, "sensors/meter/n")).length).toBeGreaterThan(10);
});

test("an invite, and a client that is away through two rotations, work with no restart", async () => {
  const invite = await system.addInvite("late");
  await (await start(await system.addInvite("away"), { namespace: "away" })).close();
  await rotate();
  await rotate();
  for (const client of [await start(invite), await start(undefined, { namespace: "away" })])
    await client.publish(`sensors/${client.name}/n`, "here");
  expect((await system.api.call("GET /clients/:name", { name: "away" })).rotationPending).toBe(false);
  await expectFinished(4);
});

test("it waits for a service with its own copy of the key file, and names it", async () => {
  const [copy, opsPort] = [join(system.dir, "copy.key"), await freePort()];
  copyFileSync(keyFile, copy);
  const flags = Object.entries({
    redis: login().redis,
    "redis-password-file": login().redisPasswordFile,
    "master-key-file": copy,
    "inner-gateway-url": system.gatewayUrl,
    "ops-port": opsPort,
  }).map(([flag, value]) => `--${flag}=${value}`);
  const remote = new Running(spawn(process.execPath, [fromRoot("build/js/followers.js"), ...flags]));
  onTestFinished(() => remote.stop("SIGKILL"));
  await untilReady(remote, opsPort);

  await expect(rotate(undefined, 0)).rejects.toThrow(/the followers on \S+ has not read the new key/);
  expect((await storedRing()).rotating).toBe(false);
  copyFileSync(keyFile, copy);
  expect((await rotate()).withOldFile).toEqual([expect.stringContaining("the followers on")]);
  expect(remote.status).toBeUndefined();
  await expectFinished(5);
});

test("a worker and a console that stood still throughout write nothing under the old key", async () => {
  const office = await add("office", "app");
  const stop = keepSending((text) => office.publish("app", text));
  const before = readFileSync(keyFile, "utf8");
  const pids = [...system.pids("worker"), ...system.pids("console")];
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  const adding = system.addCredential("meanwhile").catch((error) => error);
  try {
    await system.cli(["key", "rotate"]);
  } finally {
    for (const pid of pids) process.kill(pid, "SIGCONT");
  }
  const added = await adding;
  if (added instanceof Error) expect(added.message).toContain("try again");
  await system.ready();
  const sent = await stop();
  expect(await textsIn(system, "app")).toEqual(sent);
  expect(readFileSync(keyFile, "utf8")).not.toContain(before);
  await expectFinished(6);
});
