import { Archive } from "../../../lib/archive/archive.ts";
import { ArchiveReader } from "../../../lib/archive/reader.ts";
import { type ArchiveSettings, openDatabase } from "../../../lib/archive/settings.ts";
import { Log } from "../../../lib/log/log.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";

/** The log, which reaches back into the archive if there is one. */
export function openHistory(store: SealedStore, settings: ArchiveSettings): { log: Log; archive?: Archive } {
  const database = openDatabase(settings.archive);
  const archive = database && new Archive(database, store);
  return { log: new Log(store, archive && new ArchiveReader(archive)), archive };
}
