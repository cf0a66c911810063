// What goes wrong with a local system's Redis. Each fault that lasts returns the function that ends it.
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Redis } from "ioredis";
import { limitFileSize } from "../support/file-size.ts";
import { type System, until } from "../support/system.ts";

const MiB = 1024 * 1024;
const BALLAST_BYTES = 16 * MiB;

export async function usedMemory(redis: Redis): Promise<number> {
  return Number(/used_memory:(\d+)/.exec(await redis.info("memory"))?.[1]);
}

/** The part of the append-only file that is being written. */
export function appendOnlyFile({ folder }: System): string {
  const files = join(folder.redis, "appendonlydir");
  const manifest = readFileSync(join(files, "appendonly.aof.manifest"), "utf8");
  return join(files, [...manifest.matchAll(/^file (\S+) .*type i/gm)].at(-1)?.[1] ?? "");
}

/**
 * Something else takes Redis past `maxmemory`. The ballast alone fills Redis, so that the worker cannot end the fault
 * by trimming the log.
 */
export async function exhaustMemory(redis: Redis): Promise<() => Promise<void>> {
  const [, before] = (await redis.config("GET", "maxmemory")) as string[];
  const limit = Math.ceil(2.1 * (await usedMemory(redis))) + BALLAST_BYTES;
  const ballast: string[] = [];
  while (ballast.length * BALLAST_BYTES < limit) {
    ballast.push(`ballast:${ballast.length}`);
    await redis.setrange(ballast.at(-1) as string, BALLAST_BYTES, "x");
  }
  await redis.config("SET", "maxmemory", limit);
  return async () => {
    await redis.del(ballast);
    await redis.config("SET", "maxmemory", before as string);
  };
}

/** Redis's files cannot grow, also after `up` has restarted it. */
export async function fillDisk(system: System): Promise<() => Promise<void>> {
  const limit = async (bytes: number | "unlimited") => {
    await limitFileSize(system.up.child.pid as number, bytes);
    // It may have ended since.
    for (const pid of system.pids("redis")) await limitFileSize(pid, bytes).catch(() => {});
  };
  const [first] = system.pids("redis");
  await limit(statSync(appendOnlyFile(system)).size + 4096);
  await until(() => !system.pids("redis").includes(first as number), "Redis to fail to write");
  return () => limit("unlimited");
}

/**
 * Ends Redis as a power cut in mid-write does: its file ends in part of a transaction that was never answered,
 * and then in the zeros of blocks that never reached the disk.
 */
export async function tearAppendOnlyFile(system: System, share: number, zeroBytes = 0): Promise<void> {
  const pid = system.pids("redis")[0] as number;
  process.kill(pid, "SIGSTOP");
  await until(() => /\) T /.test(readFileSync(`/proc/${pid}/stat`, "utf8")), "Redis to stand still");
  const path = appendOnlyFile(system);
  const written = readFileSync(path);
  const [begin, end] = ["*1\r\n$5\r\nMULTI\r\n", "*1\r\n$4\r\nEXEC\r\n"];
  const endsAt = written.lastIndexOf(end);
  // A file that was compacted a moment ago has no transaction yet.
  const whole =
    endsAt < 0 ? Buffer.from(begin) : written.subarray(written.lastIndexOf(begin, endsAt), endsAt);
  appendFileSync(path, whole.subarray(0, Math.ceil(share * whole.length)));
  appendFileSync(path, Buffer.alloc(zeroBytes));
  process.kill(pid, "SIGKILL");
}
