// Makes a database hold the archive that a backup holds.
import { newMark } from "../../../lib/archive/archive.ts";
import { statement } from "../../../lib/archive/database.ts";
import { NO_ARCHIVE } from "../../../lib/archive/settings.ts";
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
  // Some of it may yet be saved, or opened with another key, and this backup has nothing to put in its place.
  const irreplaceable = (problem: string): Error => {
    const away = site.database.kind === "sqlite" ? "move its folder away, or " : "";
    return new Error(
      `${site.title} ${problem}, and the backup has no archive to put in its place; ${away}give another --archive, or --archive ${NO_ARCHIVE}`,
    );
  };
  if (await site.isDamaged()) {
    if (!hasArchive) throw irreplaceable("is damaged");
    return allowed("damaged", "is damaged");
  }
  const format = await site.format();
  if (!format) {
    if (hasArchive) await site.database.prepare();
    return "absent";
  }
  if (hasArchive) return allowed("erased", "already holds history");
  if (await site.opensUnder(vault, format)) return "kept";
  const problem = "does not open under the backup's master key";
  if (await site.hasHistory()) throw irreplaceable(problem);
  return allowed("erased", `is empty, but ${problem}`);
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
