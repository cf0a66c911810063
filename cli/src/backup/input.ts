// Opens a backup for a restore, which reads it twice.
import { randomUUID } from "node:crypto";
import { accessSync, constants, existsSync } from "node:fs";
import { type FileHandle, open, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileError } from "../files.ts";

export async function openFile(path: string): Promise<FileHandle> {
  try {
    const file = await open(path);
    await file.read(Buffer.alloc(1), 0, 1, 0);
    return file;
  } catch (error) {
    throw fileError("read", path, error);
  }
}

/** A folder on the disk that `path` is on, or will be on. A restore that is refused must have made none. */
function writableAt(path: string): string | undefined {
  if (!existsSync(path)) return writableAt(dirname(path));
  try {
    accessSync(`${path}/`, constants.W_OK);
    return path;
  } catch {
    return undefined;
  }
}

/**
 * Keeps standard input in a file that has no name, on the disk of `near` if it can. A backup is as large as its archive,
 * and the temporary folder is often in memory.
 */
export async function spoolInput(near: string | undefined): Promise<FileHandle> {
  const folder = (near && writableAt(resolve(near))) || tmpdir();
  const path = join(folder, `edgeseal-${randomUUID()}`);
  try {
    const file = await open(path, "wx+", 0o600);
    await rm(path);
    await writeFile(file, process.stdin);
    return file;
  } catch (error) {
    throw fileError("keep the input in", folder, error);
  }
}
