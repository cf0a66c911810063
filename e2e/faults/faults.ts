// The faults that a run draws from. Each resolves at its end, when the system is free to recover.
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { BadLink } from "../support/bad-link.ts";
import type { ProcessName, System } from "../support/system.ts";
import { fillArchiveDisk, nextArchiveWrite } from "./archive-faults.ts";
import type { Outlets } from "./outlets/outlets.ts";
import type { Random } from "./random.ts";
import { exhaustMemory, fillDisk, tearAppendOnlyFile } from "./redis-faults.ts";
import type { Workload } from "./workload.ts";

export interface Scene {
  system: System;
  workload: Workload;
  outlets: Outlets;
  links: BadLink[];
  redis: Redis;
  random: Random;
  /** Waits for as long as this fault is to last. */
  last(): Promise<void>;
}

type Fault = (scene: Scene) => Promise<unknown>;
type Victim = ProcessName | "client" | "followers";

const VICTIMS: Victim[] = ["gateway", "worker", "console", "redis", "client", "followers"];

async function kill(
  { system, workload, outlets, random }: Scene,
  victims: Victim[],
  all = false,
): Promise<void> {
  const some = <Item>(items: Item[]) => (all ? items : [random.pick(items)]);
  const pids = victims.flatMap((victim) =>
    victim === "client" || victim === "followers" ? [] : some(system.pids(victim)),
  );
  const devices = victims.includes("client") ? some(workload.devices) : [];
  const followers = victims.includes("followers") ? [outlets.followers] : [];
  for (const pid of pids) process.kill(pid, "SIGKILL");
  // `up` restarts its own parts, but not these.
  await Promise.all([...devices, ...followers].map((each) => each.kill()));
  for (const device of devices) device.start("go");
  for (const each of followers) each.start();
}

async function pause(scene: Scene, victims: Victim[], meanwhile = scene.last): Promise<void> {
  const { system, workload, outlets, random } = scene;
  const pids = victims.map((victim) => {
    if (victim === "followers") return outlets.followers.pid;
    return victim === "client" ? random.pick(workload.devices).pid : random.pick(system.pids(victim));
  });
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  await meanwhile().finally(() => {
    for (const pid of pids) process.kill(pid, "SIGCONT");
  });
}

async function lasting({ last }: Scene, begin: () => Promise<() => unknown>): Promise<void> {
  const end = await begin();
  await last().finally(end);
}

const several = ({ random }: Scene): Victim[] => random.shuffled(VICTIMS).slice(0, random.between(2, 4));

function failWebhook({ outlets: { webhook } }: Scene, status: number): () => void {
  webhook.outage = status;
  return () => {
    webhook.outage = undefined;
  };
}

/** These would test little while partitions have no follower, so the run first waits until both processes follow. */
export const SINK_FAULTS: Record<string, Fault> = {
  "kill followers": (scene) => kill(scene, ["followers"]),
  // It wakes with batches in hand that the console's followers have delivered since.
  "pause followers past their lease": (scene) =>
    pause(scene, ["followers"], () => scene.outlets.followedBy(1).then(scene.last)),
  "stop every destination": (scene) =>
    lasting(scene, async () => {
      const { postgres, mosquitto } = scene.outlets;
      const mendWebhook = failWebhook(scene, 503);
      await Promise.all([postgres.stop(), mosquitto.stop()]);
      return () => Promise.all([mendWebhook(), postgres.start(), mosquitto.start()]);
    }),
  // The same status as for an unwelcome message, yet nothing more may be set aside.
  "have the webhook refuse everything": (scene) => lasting(scene, async () => failWebhook(scene, 400)),
};

export const FAULTS: Record<string, Fault> = {
  ...Object.fromEntries(
    VICTIMS.filter((victim) => victim !== "followers").flatMap((victim): [string, Fault][] => [
      [`kill ${victim}`, (scene) => kill(scene, [victim])],
      [`pause ${victim}`, (scene) => pause(scene, [victim])],
    ]),
  ),
  ...SINK_FAULTS,
  // A kill at a random time would seldom fall between a transaction's first write and the move of its hold.
  "kill the archivers as one writes": async (scene) => {
    const pids = [...scene.system.pids("console"), scene.outlets.followers.pid];
    await nextArchiveWrite(scene.system, scene.random.between(1, 3));
    for (const pid of pids) process.kill(pid, "SIGKILL");
    await kill(scene, ["followers"]);
  },
  "fill the archive's disk": (scene) =>
    lasting(scene, () => fillArchiveDisk(scene.system, scene.outlets.followers)),
  "stop reading the stream": (scene) => lasting(scene, async () => scene.outlets.stream.stall()),
  "kill several": (scene) => kill(scene, several(scene)),
  "pause several": (scene) => pause(scene, several(scene)),
  "kill everything": (scene) => kill(scene, VICTIMS, true),
  "kill one while another is paused": (scene) => {
    const [paused, killed] = several(scene) as [Victim, Victim];
    return pause(scene, [paused], async () => {
      await sleep(200);
      await kill(scene, [killed]);
      await scene.last();
    });
  },

  "cut links": (scene) =>
    lasting(scene, async () => {
      for (const link of scene.links) link.down();
      return () => {
        for (const link of scene.links) link.up();
      };
    }),
  "stall a link": (scene) => {
    const [link, end] = [scene.random.pick(scene.links), scene.random.pick(["client", "gateway"] as const)];
    return lasting(scene, async () => link.hold(end));
  },
  // Nothing ends this one but the heartbeats.
  "leave a link half open": async ({ links, random }) => random.pick(links).stall(),
  "cut Redis's connections": ({ redis, random }) =>
    redis.client("KILL", "TYPE", random.pick(["NORMAL", "PUBSUB"] as const) as "NORMAL"),

  "flush Redis's scripts": ({ redis }) => redis.script("FLUSH"),
  "exhaust Redis's memory": (scene) => lasting(scene, () => exhaustMemory(scene.redis)),
  "fill Redis's disk": (scene) => lasting(scene, () => fillDisk(scene.system)),
  "tear the append-only file": ({ system, random }) =>
    tearAppendOnlyFile(system, random.between(1, 100) / 100),
  "leave zeros in the append-only file": ({ system, random }) =>
    tearAppendOnlyFile(system, random.pick([0, random.between(1, 100) / 100]), random.between(1, 65_536)),
};
