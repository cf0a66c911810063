// Holds the archive alone to what a finished workload was promised.
import { countTrimmed, leaveOnlyArchive } from "../support/archived.ts";
import type { System } from "../support/system.ts";
import { type Damage, NO_DAMAGE, type Promises, Witness } from "./checker.ts";
import { sight, topicOf } from "./payload.ts";
import { readLog } from "./workload.ts";

export interface ArchiveVerdict {
  /** `miscounted` is how far the counts of `series` are from the promises, by the step that was asked for. */
  archive: Damage & { miscounted: Record<string, number> };
  /** The entries that the worker trimmed from the log during the run. */
  trimmedEntries: number;
}

/** Hours come from the archive's summaries, and minutes from its messages. */
export const UNHARMED_ARCHIVE: ArchiveVerdict["archive"] = { ...NO_DAMAGE, miscounted: { "1h": 0, "1m": 0 } };

async function miscount({ api }: System, promises: Promises, every: string): Promise<number> {
  let difference = 0;
  for (const [sender, starts] of promises.bySender) {
    const query = { filter: topicOf(sender), field: "number", every };
    const counted = (await api.call("GET /series", { query })).items.reduce((sum, row) => sum + row.count, 0);
    difference += Math.abs(counted - [...starts.values()].reduce((sum, highest) => sum + highest, 0));
  }
  return difference;
}

/** It empties the log, so it must be the last check. */
export async function checkArchive(system: System, promises: Promises): Promise<ArchiveVerdict> {
  const trimmedEntries = await countTrimmed(system);
  await leaveOnlyArchive(system);
  const archived = new Witness();
  for await (const { from, topic, text = "" } of readLog(system.api, topicOf("+")))
    archived.see(sight(from, topic, text));
  const miscounted: Record<string, number> = {};
  for (const every of Object.keys(UNHARMED_ARCHIVE.miscounted))
    miscounted[every] = await miscount(system, promises, every);
  const damage = archived.damage(promises, [...promises.bySender.keys()]);
  return { archive: { ...damage, miscounted }, trimmedEntries };
}
