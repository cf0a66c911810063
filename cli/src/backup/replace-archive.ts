// Makes a database hold the archive that a backup holds.
import { newMark } from "../../../lib/archive/archive.ts";
import { statement } from "../../../lib/archive/database.ts";
import { tableNames } from "../../../proto/ts/archive.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { Vault } from "../../../proto/ts/vault.ts";
import { decodeRows } from "./archive-rows.ts";
import type { ArchiveSite } from "./archive-site.ts";

/** What becomes of the archive that a site has before the restore. */
export type Fate = "absent" | "kept" | "erased" | "damaged";

/** Throws, with nothing erased, unless the restore may go ahead. `vault` must go by the backup's key ring. */
export async function checkSite(
  site: ArchiveSite,
  vault: Vault,
  { hasArchive, replace }: { hasArchive: boolean; replace: boolean },
): Promise<Fate> {
  const allowed = (fate: Fate, problem: string): Fate => {
    if (replace) return fate;
    throw new Error(`${site.title} ${problem}; give --replace to erase it, or another --archive`);
  };
  if (await site.isDamaged()) {
    // Some of it may yet be saved, and this backup has nothing to put in its place.
    if (!hasArchive)
      throw new Error(
        `${site.title} is damaged, and the backup has none; move it away, or give another --archive`,
      );
    return allowed("damaged", "is damaged");
  }
  const format = await site.format();
  if (!format) {
    if (hasArchive) await site.database.prepare();
    return "absent";
  }
  if (hasArchive) return allowed("erased", "already holds history");
  if (await site.opensUnder(vault, format)) return "kept";
  return allowed("erased", "does not open under the backup's master key");
}

/**
 * Writes the archive's records, and passes the others on. One transaction erases and writes, so the site never holds
 * half an archive. It commits before the records that follow, of which the last lets the system start.
 */
export async function* replaceArchive(
  site: ArchiveSite,
  fate: Fate,
  records: AsyncIterator<pb.BackupRecord>,
): AsyncGenerator<pb.BackupRecord> {
  let next = await records.next();
  const emptying = tableNames.map((name) =>
    statement(`${site.database.kind === "postgres" ? "TRUNCATE" : "DELETE FROM"} @${name}`),
  );
  if (fate === "damaged") await site.removeFiles().then(() => site.database.prepare());
  const hasArchive = !next.done && next.value.start?.hasArchive;
  for (; hasArchive && !next.done && !next.value.rows; next = await records.next()) yield next.value;
  if (hasArchive || fate === "erased")
    await site.database.write(async (session) => {
      await session.apply(emptying);
      for (; !next.done && next.value.rows; next = await records.next())
        await session.apply([decodeRows(next.value.rows)]);
      // A console that was left running must forget the names that it knows.
      await session.apply([statement("UPDATE @parts SET epoch = ?", newMark())]);
    });
  if (fate === "erased") await site.database.shrink(true);
  for (; !next.done; next = await records.next()) yield next.value;
}
