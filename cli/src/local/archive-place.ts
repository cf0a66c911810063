// `up` notes where it was told to keep the archive, so that `backup` and `restore` find it.
import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { NO_ARCHIVE } from "../../../lib/archive/settings.ts";
import { readFile, writePrivateFile } from "../files.ts";
import type { DataFolder } from "./data-folder.ts";

/** The note is among the secrets, since PostgreSQL's URL may hold a password. */
export function noteArchivePlace(folder: DataFolder, place: string | undefined): void {
  if (!place || place === NO_ARCHIVE || resolve(place) === folder.archive)
    rmSync(folder.archivePlace, { force: true });
  else writePrivateFile(folder.archivePlace, place.includes("://") ? place : resolve(place));
}

export function archivePlaceOf(folder: DataFolder): string {
  return existsSync(folder.archivePlace) ? readFile(folder.archivePlace).toString() : folder.archive;
}
