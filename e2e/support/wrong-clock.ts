import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { fromRoot } from "../../setup/esbuild.ts";

/** Makes `file`, and gives the variables with which a program's clock is 20 years behind until that file is removed. */
export async function wrongClock(file: string): Promise<NodeJS.ProcessEnv> {
  const [library, source] = [`${file}.so`, fromRoot("e2e/support/wrong-clock.c")];
  mkdirSync(dirname(file), { recursive: true });
  await promisify(execFile)(process.env.CC ?? "cc", ["-shared", "-fPIC", source, "-o", library]);
  writeFileSync(file, "");
  return { LD_PRELOAD: library, WRONG_CLOCK_FILE: file };
}
