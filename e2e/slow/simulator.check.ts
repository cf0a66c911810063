// The simulator's long run, and the proof that it can fail: bugs are planted in a copy of the worker.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { BUGS } from "./planted-bugs.ts";

const copy = mkdtempSync(join(tmpdir(), "edgeseal-simulator-"));
const run = (program: string, ...args: string[]) => spawnSync(program, args, { cwd: copy, encoding: "utf8" });
const simulate = (...args: string[]) => run("build/bin/edgeseal-sim", ...args);

function build(): void {
  const built = run("cmake", "--build", "build", "-t", "edgeseal-sim", "-j", `${availableParallelism()}`);
  expect(built.status, built.stdout).toBe(0);
}

beforeAll(() => {
  const tracked = spawnSync("git", ["ls-files", "-z"], { cwd: fromRoot(), encoding: "utf8" }).stdout;
  for (const file of tracked.split("\0").slice(0, -1)) cpSync(fromRoot(file), join(copy, file));
  symlinkSync(fromRoot("node_modules"), join(copy, "node_modules"));
  const configured = run("cmake", "-B", "build", "-GNinja", "-DEDGESEAL_TESTS=ON");
  expect(configured.status, configured.stderr).toBe(0);
});
afterAll(() => rmSync(copy, { recursive: true }));

test("every promise holds through 10^8 messages and 10^4 faults", () => {
  build();
  const { status, stdout, stderr } = simulate("--messages", `${10 ** 8}`, "--faults", `${10 ** 4}`);
  console.log(stdout);
  expect(status, stdout + stderr).toBe(0);
});

test.each(BUGS)("it is found if $bug, and the seed replays it", ({ bug, file, sound, planted }) => {
  const path = join(copy, "gpu-worker/src", file);
  const source = readFileSync(path, "utf8");
  expect(source).toContain(sound);
  writeFileSync(path, source.replaceAll(sound, planted));
  onTestFinished(() => writeFileSync(path, source));
  build();

  const { stdout } = simulate("--seeds", "1000");
  console.log(`${bug}:\n${stdout}`);
  const [, complaint, seed] = /^(.*)\nseed (\d+) failed/.exec(stdout) ?? [];
  expect(seed).toBeDefined();
  expect(simulate("--seed", seed).stdout).toContain(complaint);
});
