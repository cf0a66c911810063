// The faults that a run draws from. Each resolves at its end, when the system is free to recover.
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { BadLink } from "../support/bad-link.ts";
import type { ProcessName, System } from "../support/system.ts";
import type { Random } from "./random.ts";
import { exhaustMemory, fillDisk, tearAppendOnlyFile } from "./redis-faults.ts";
import type { Workload } from "./workload.ts";

export interface Scene {
  system: System;
  workload: Workload;
  links: BadLink[];
  redis: Redis;
  random: Random;
  /** Waits for as long as this fault is to last. */
  last(): Promise<void>;
}

type Fault = (scene: Scene) => Promise<unknown>;
type Victim = ProcessName | "client";

const VICTIMS: Victim[] = ["gateway", "worker", "console", "redis", "client"];

async function kill({ system, workload, random }: Scene, victims: Victim[], all = false): Promise<void> {
  const some = <Item>(items: Item[]) => (all ? items : [random.pick(items)]);
  const pids = victims.flatMap((victim) => (victim === "client" ? [] : some(system.pids(victim))));
  const devices = victims.includes("client") ? some(workload.devices) : [];
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await Promise.all(devices.map((device) => device.kill()));
  for (const device of devices) device.start("go");
}

async function pause(scene: Scene, victims: Victim[], meanwhile = scene.last): Promise<void> {
  const { system, workload, random } = scene;
  const pids = victims.map((victim) =>
    victim === "client" ? random.pick(workload.devices).pid : random.pick(system.pids(victim)),
  );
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

export const FAULTS: Record<string, Fault> = {
  ...Object.fromEntries(
    VICTIMS.flatMap((victim): [string, Fault][] => [
      [`kill ${victim}`, (scene) => kill(scene, [victim])],
      [`pause ${victim}`, (scene) => pause(scene, [victim])],
    ]),
  ),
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
