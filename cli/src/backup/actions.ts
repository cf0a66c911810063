import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { type FileHandle, link, open, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { pb } from "../../../proto/ts/server.ts";
import { fileError, sync } from "../files.ts";
import { dataFolder } from "../local/data-folder.ts";
import { currentRun } from "../local/run-record.ts";
import { counted, note, withProgress } from "../output.ts";
import { readKeyFile, type StoreSettings, withStore } from "../store/access.ts";
import { copyStore, countPartitions } from "./copy.ts";
import { decodeBackup, encodeBackup } from "./file.ts";
import { adoptFormatIn, checkTarget, replaceStore } from "./replace.ts";

const STANDARD_STREAM = "-";

/** The file appears whole or not at all. */
async function save(path: string, chunks: AsyncIterable<Buffer>): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, chunks, { mode: 0o600, flag: "wx" });
    sync(draft);
    await link(draft, path);
    sync(dirname(path));
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? fileError("write", path, error) : error;
  } finally {
    await rm(draft, { force: true }).catch(() => {});
  }
}

export async function backUp(path: string, settings: StoreSettings): Promise<void> {
  const piped = path === STANDARD_STREAM;
  if (piped && process.stdout.isTTY)
    throw new Error("a backup is not text; name a file, or redirect the output");
  if (!piped && existsSync(path))
    throw new Error(`${path} exists, and a backup replaces nothing; give another name`);
  const key = readKeyFile(settings);
  await withStore(settings, async (redis) => {
    const chunks = encodeBackup(copyStore(redis, await countPartitions(redis, key), key), key);
    await withProgress(
      () => "Copying",
      () => (piped ? pipeline(chunks, process.stdout, { end: false }) : save(path, chunks)),
    );
  });
  note(
    `Backed up${piped ? "" : ` to ${path}`}. It cannot be restored without the master key, which it does not hold:`,
  );
  note(`keep a copy of ${key.path} in another place.`);
}

/** A backup is read twice, so standard input is first kept in a file that has no name. */
async function openInput(path: string): Promise<FileHandle> {
  const spool = path === STANDARD_STREAM ? join(tmpdir(), `edgeseal-${randomUUID()}`) : undefined;
  try {
    const file = await (spool ? open(spool, "wx+", 0o600) : open(path));
    if (spool) await rm(spool).then(() => writeFile(file, process.stdin));
    else await file.read(Buffer.alloc(1), 0, 1, 0);
    return file;
  } catch (error) {
    throw spool ? fileError("keep the input in", tmpdir(), error) : fileError("read", path, error);
  }
}

export async function restore(path: string, settings: StoreSettings & { replace?: boolean }): Promise<void> {
  const folder = dataFolder(settings.data);
  if (!settings.redis && currentRun(folder))
    throw new Error(`edgeseal is running on ${folder.root}; stop it first`);
  const key = readKeyFile(settings);
  const file = await openInput(path);
  try {
    const records = () => decodeBackup(file, path === STANDARD_STREAM ? "the input" : path, key);
    let [takenAtMs, bytes] = [0, 0];
    for await (const { start, fields, entries } of records()) {
      takenAtMs = start?.takenAtMs ?? takenAtMs;
      for (const value of (fields ?? entries)?.values ?? []) bytes += value.length;
      adoptFormatIn(new pb.BackupRecord.Part(fields ?? {}), key.vault);
    }
    const invites = await withStore(settings, async (redis) => {
      await checkTarget(redis, bytes, settings.replace ?? false);
      return withProgress(
        () => "Restoring",
        () => replaceStore(redis, records(), key.vault, takenAtMs),
      );
    });
    note(
      `Restored the system as it was at ${new Date(takenAtMs).toISOString()}, and made ${counted(invites, "invite")} void.`,
    );
  } finally {
    await file.close();
  }
  note(
    "Revoke again the clients and tokens that were revoked since. Invite again those enrolled or rotated since.",
  );
  if (!settings.redis && resolve(key.path) !== folder.masterKey)
    note(
      `Start it with 'edgeseal up --master-key-file ${key.path}', or copy that key to ${folder.masterKey}.`,
    );
}
