// What goes wrong with a local system's archive.
import { watch } from "node:fs";
import { limitFileSize } from "../support/file-size.ts";
import { type System, until } from "../support/system.ts";
import type { FollowersProcess } from "./outlets/followers.ts";

const TIMEOUT_MS = 120_000;

/** Resolves as soon as SQLite's write-ahead log has been seen to change this many times. */
export function nextArchiveWrite({ folder }: System, count: number): Promise<void> {
  return new Promise((resolve, reject) => {
    let seen = 0;
    const watcher = watch(folder.archive, { signal: AbortSignal.timeout(TIMEOUT_MS) }, (_, name) => {
      if (!name?.endsWith("-wal") || ++seen < count) return;
      resolve();
      watcher.close();
    }).on("close", () => reject(new Error("the archive was never written")));
  });
}

/** Resolves once a write has failed, with the function that ends the fault. */
export async function fillArchiveDisk(system: System, followers: FollowersProcess): Promise<() => unknown> {
  const pids = [...system.pids("console"), followers.pid];
  const limit = (bytes: number | "unlimited") => Promise.all(pids.map((pid) => limitFileSize(pid, bytes)));
  const failures = () => (system.up.stderr + followers.process.stderr).split("the archive is failing").length;
  const before = failures();
  await limit(0);
  await until(() => failures() > before, "the archive to fail to write", TIMEOUT_MS);
  return () => limit("unlimited");
}
