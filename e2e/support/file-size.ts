import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** The process can write no file past this size. That stands for a full disk, and needs no privilege. */
export async function limitFileSize(pid: number, bytes: number | "unlimited"): Promise<void> {
  await promisify(execFile)("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`, "--core=0:"]);
}
