// `npm install --global` from each kind of source, far from the checkout. Each takes the place of the one
// before, as an upgrade does, so only the first compiles everything.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { runCli } from "../support/system.ts";
import { runMainJob } from "./main-job.ts";

const dir = mkdtempSync(join(tmpdir(), "edgeseal-install-"));
const output = (program: string, args: string[], cwd = dir) =>
  execFileSync(program, args, { cwd, encoding: "utf8" }).trim();

const sources: Record<string, string> = {};
beforeAll(async () => {
  output("git", ["clone", "--quiet", "--bare", fromRoot(), "edgeseal.git"]);
  sources["a git URL"] = `git+file://${dir}/edgeseal.git`;
  sources["npm pack"] = join(dir, output("npm", ["pack", "--silent", "--pack-destination", dir], fromRoot()));
  sources["edgeseal pack"] = (await runCli(["pack", "server", "--out", join(dir, "packed")])).stdout.trim();
});
afterAll(() => rmSync(dir, { recursive: true }));

test.each(["a git URL", "npm pack", "edgeseal pack"])(
  "installed from %s, up runs the main job",
  async (kind) => {
    const installed = join(dir, "lib/node_modules/edgeseal");
    output("npm", ["uninstall", "--global", "--prefix", dir, "edgeseal"]);
    output("npm", ["install", "--global", "--prefix", dir, sources[kind]]);
    const setUp = await runMainJob({
      launcher: join(dir, "bin/edgeseal"),
      cwd: mkdtempSync(join(dir, "work-")),
      env: { EDGESEAL_CACHE: join(dir, "cache") },
    });
    expect(setUp).toContain("copying the sources");
    expect(existsSync(join(installed, "build"))).toBe(false);
  },
);
