// A data folder notes where its archive was last put, so that `up`, `backup` and `restore` all find it again.
import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { NO_ARCHIVE } from "../../../lib/archive/settings.ts";
import { readFile, writePrivateFile } from "../files.ts";
import { note } from "../output.ts";
import type { DataFolder } from "./data-folder.ts";

export const isFolder = (place: string): boolean => place !== NO_ARCHIVE && !place.includes("://");

/** PostgreSQL's URL is left out, since a password can be in several parts of it. */
export const titleOf = (place: string): string =>
  `the archive in ${isFolder(place) ? resolve(place) : "PostgreSQL"}`;

/**
 * The note is among the secrets, since PostgreSQL's URL may hold a password. `none` leaves it as it is: one start
 * without an archive must neither end the keeping of history nor lose track of where that is.
 */
export function noteArchivePlace(folder: DataFolder, place: string | undefined): void {
  if (!place || place === NO_ARCHIVE) return;
  if (resolve(place) === folder.archive) rmSync(folder.archivePlace, { force: true });
  else writePrivateFile(folder.archivePlace, isFolder(place) ? resolve(place) : place);
}

export function archivePlaceOf(folder: DataFolder): string {
  return existsSync(folder.archivePlace) ? readFile(folder.archivePlace).toString() : folder.archive;
}

/** For an `up` that is given no place. Going back to the default would resume an archive that was left behind. */
export function resumeArchivePlace(folder: DataFolder): string {
  const place = archivePlaceOf(folder);
  if (place !== folder.archive)
    note(`Using ${titleOf(place)}, the last --archive given. To use another, name it with --archive.`);
  return place;
}
