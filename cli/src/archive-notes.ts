// What commands say about the archive.
import { whyNeverFull } from "../../console/api/history-text.ts";
import type { ArchiveStatus } from "../../console/api/index.ts";
import { bytes } from "../../console/dashboard/format.ts";
import { type Cell, counted, note } from "./output.ts";

export function noteIncomplete(completeUntil: string | undefined): void {
  if (completeUntil)
    note(`The archive is behind: what was received after ${completeUntil} may be missing here.`);
}

function diskText(archive: ArchiveStatus): string {
  const { freeBytes, fullAt } = archive;
  const free = freeBytes === undefined ? "" : `${bytes(freeBytes)} free; `;
  if (fullAt) return `${free}full on ${fullAt.split("T")[0]} at this rate`;
  const { known, reason } = whyNeverFull(archive);
  return `${free}${known ? "will not fill at this rate" : "not known when it will be full"}: ${reason}`;
}

/** For the table that `status` prints. */
export function archiveRows(archive: ArchiveStatus): Cell[][] {
  const { kind, messages, since, hourlySince, bytesPerDay, limitBytes } = archive;
  const size = bytes(archive.bytes) + (limitBytes ? ` of ${bytes(limitBytes)}` : "");
  const growth = bytesPerDay > 0 ? `, growing by ${bytes(bytesPerDay)} a day` : "";
  const summaries = hourlySince && hourlySince !== since ? `; hourly summaries back to ${hourlySince}` : "";
  return [
    ["history", (since ? `back to ${since}` : "no messages yet") + summaries],
    ["archive", `${counted(messages, "message")} in ${size} (${kind})${growth}`],
    ["disk", diskText(archive)],
  ];
}
