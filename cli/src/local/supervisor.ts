import { once } from "node:events";
import { messageOf, note } from "../output.ts";
import { dataFolder, prepareDataFolder } from "./data-folder.ts";
import { endProcess, Part, report } from "./part.ts";
import { planSystem, type UpSettings } from "./plan.ts";
import { claim, isAlive, type PartRecord } from "./run-record.ts";
import { welcome } from "./welcome.ts";

/** Two Redis servers on one folder would ruin its files. */
async function endLeftovers(parts: PartRecord[]): Promise<void> {
  for (const part of parts.filter(isAlive).reverse()) {
    report(part.name, `process ${part.pid} was left by an earlier start; stopping it`);
    await endProcess(part);
  }
}

/** Runs a local system until a signal asks it to stop. */
export async function supervise(settings: UpSettings): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());
  // A closed terminal or pipe is no reason to drop the system without stopping its parts.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners("error").on("error", () => {});

  const folder = dataFolder(settings.data);
  prepareDataFolder(folder);
  const { record, save } = claim(folder);
  await endLeftovers(record.parts);
  const plan = await planSystem(folder, settings, record.addresses?.port);
  record.addresses = plan.addresses;

  const update = (): void => {
    record.parts = stages.flat().flatMap((part) => part.record ?? []);
    try {
      save();
    } catch (error) {
      // With a full disk, the parts must still be restarted and stopped.
      note(messageOf(error));
    }
  };
  const stages: Part[][] = plan.stages.map((specs) => specs.map((spec) => new Part(spec, update)));
  try {
    for (const parts of stages) {
      stop.signal.throwIfAborted();
      await Promise.all(parts.map((part) => part.start(stop.signal)));
    }
    const text = await welcome(folder, plan.addresses, settings);
    record.phase = "running";
    update();
    process.stdout.write(text);
    if (!stop.signal.aborted) await once(stop.signal, "abort");
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    record.phase = "stopping";
    update();
    for (const parts of stages.toReversed()) await Promise.all(parts.map((part) => part.stop()));
  }
  note("edgeseal has stopped.");
}
