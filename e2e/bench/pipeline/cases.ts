// The cases that edgeseal and its peers all run, in one start of each server.
import { setTimeout as sleep } from "node:timers/promises";
import { mapSome } from "../../support/fleet.ts";
import { Load } from "./load.ts";
import { percentile, residentKib, startCpuMeter, sum } from "./meters.ts";
import type { Endpoint, Report, Subject } from "./subject.ts";

export const DEVICES = 5000;
export const CASES = [
  "latency-p50",
  "stream",
  "idle-connection",
  "fleet",
  "fleet-saturated",
  "broadcast",
] as const;
export type CaseName = (typeof CASES)[number];

const STREAM_SENDERS = 100;
const STREAM_WINDOW = 64;
const LATENCY_RATE = 200;
const AT_ONCE = 100;
/** Time for every acknowledgement of a broadcast to be sent, so that none rides on the next one.*/
const ACKS_MS = 500;

export async function runCases(
  subject: Subject,
  cases: readonly CaseName[],
  seconds: number,
  report: Report,
): Promise<void> {
  const load = new Load();
  const devices: Endpoint[] = [];
  const memoryKib = (): number => residentKib(Object.values(subject.processes).flat());
  const growTo = async (count: number): Promise<void> => {
    const indexes = Array.from({ length: count - devices.length }, (_, index) => devices.length + index);
    devices.push(...(await mapSome(indexes, AT_ONCE, (index) => subject.connectDevice(index))));
  };

  /** Warms up, then counts from the first message sent to the last delivered. */
  async function measure(
    name: CaseName,
    work: (seconds: number) => Promise<void>,
    copies = 1,
  ): Promise<void> {
    if (!cases.includes(name)) return;
    await work(Math.min(seconds / 2, 3));
    await load.drain(copies);
    load.reset();
    const [startMs, cpu] = [performance.now(), startCpuMeter(subject.processes)];
    await work(seconds);
    await load.drain(copies);
    const [used, elapsedMs] = [cpu(), performance.now() - startMs];
    if (name === "latency-p50") {
      report(name, percentile(load.latenciesMs, 0.5), "ms");
      report("latency-p99", percentile(load.latenciesMs, 0.99), "ms");
    } else {
      report(name, sum(Object.values(used)) / load.delivered, "cpu-us/message");
      for (const [part, time] of Object.keys(used).length > 1 ? Object.entries(used) : [])
        report(`${name}-${part}`, time / load.delivered, "cpu-us/message");
      report(`${name}-rate`, (1000 * load.delivered) / elapsedMs, "messages/s");
      report(`${name}-p50`, percentile(load.latenciesMs, 0.5), "ms");
      report(`${name}-p99`, percentile(load.latenciesMs, 0.99), "ms");
    }
    load.reset();
  }

  const app = await subject.connectApp();
  await app.subscribe("sensors/#", load.take);
  await growTo(STREAM_SENDERS);
  const few = [...devices];
  await measure("latency-p50", (time) => load.paced(few, LATENCY_RATE, time));

  // Before any heavy traffic, whose freed memory would hide what a connection takes.
  const beforeKib = memoryKib();
  if (cases.some((name) => name !== "latency-p50" && name !== "stream")) await growTo(DEVICES);
  if (cases.includes("idle-connection")) {
    await sleep(1000 * seconds);
    report("idle-connection", (memoryKib() - beforeKib) / (DEVICES - few.length), "KiB");
  }
  await measure("fleet", (time) => load.paced(devices, DEVICES, time));
  await measure("fleet-saturated", (time) => load.flatOut(devices, 1, time));
  if (cases.includes("broadcast"))
    await mapSome(devices, AT_ONCE, (device) => device.subscribe("commands/all/#", load.take));
  const broadcast = async (time: number): Promise<void> => {
    for (const endMs = performance.now() + 1000 * time; performance.now() < endMs; await sleep(ACKS_MS)) {
      await load.send(app, "commands/all/x");
      await load.drain(DEVICES);
    }
  };
  await measure("broadcast", broadcast, DEVICES);
  await Promise.all(devices.slice(few.length).map((device) => device.close()));
  await measure("stream", (time) => load.flatOut(few, STREAM_WINDOW, time));
  await Promise.all([app, ...few].map((endpoint) => endpoint.close()));
}
