import { randomUUID } from "node:crypto";
import {
  chmodSync,
  chownSync,
  closeSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf } from "./output.ts";

const CAUSES: Record<string, string> = {
  ENOENT: "no such file or folder",
  EISDIR: "it is a folder",
  ENOTDIR: "part of that path is a file",
  EEXIST: "a file is in the way",
  ENOSPC: "the disk is full",
  EBUSY: "it is mounted by itself, and so cannot be replaced; mount its folder instead",
  EROFS: "the file system is read-only",
  EACCES: `permission denied to uid ${process.getuid?.()}`,
};

export function fileError(action: string, path: string, error: unknown): Error {
  return new Error(`cannot ${action} ${path}: ${CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`, {
    cause: error,
  });
}

export function readFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw fileError("read", path, error);
  }
}

export function makePrivateFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw fileError("create", path, error);
  }
}

export function sync(path: string): void {
  const descriptor = openSync(path, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** The file appears whole or not at all, even after a power cut. */
function place(path: string, text: string, move: (from: string, to: string) => void, like?: Stats): void {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    try {
      writeFileSync(draft, text, { mode: 0o600, flag: "wx" });
      if (like) {
        chownSync(draft, like.uid, like.gid);
        chmodSync(draft, like.mode);
      }
      sync(draft);
      move(draft, path);
      sync(dirname(path));
    } finally {
      rmSync(draft, { force: true });
    }
  } catch (error) {
    throw fileError("write", path, error);
  }
}

/** With `like`, it gets that file's owner and mode. */
export function writePrivateFile(path: string, text: string, like?: Stats): void {
  place(path, text, renameSync, like);
}

/** Leaves an existing file as it is, and then returns false. */
export function createPrivateFile(path: string, text: string): boolean {
  try {
    place(path, text, linkSync);
    return true;
  } catch (error) {
    if (codeOf((error as Error).cause) === "EEXIST") return false;
    throw error;
  }
}
