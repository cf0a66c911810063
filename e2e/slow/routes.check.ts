// Both ways of getting the toolchain, each on a minimal Debian that has no compiler and no Node.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runCli } from "../support/system.ts";
import { BUILDAH_ENV, buildah, ccacheMounts, makeStandIns } from "./buildah.ts";
import { runMainJob } from "./main-job.ts";

const dir = mkdtempSync(join(tmpdir(), "edgeseal-routes-"));
let tarball = "";
beforeAll(async () => {
  await makeStandIns();
  tarball = (await runCli(["pack", "server", "--out", dir])).stdout.trim();
});
afterAll(() => rmSync(dir, { recursive: true }));

/** A machine with these Debian packages, the sources in /opt/package, and a user who cannot write there. */
async function newMachine(packages: string, runFlags: string[]) {
  const machine = await buildah("from", "--pull-never", "debian:bookworm-slim");
  // One that failed is kept, to be looked into.
  onTestFinished(async ({ task }) => void (task.result?.state === "pass" && (await buildah("rm", machine))));
  await buildah("add", machine, tarball, "/opt/");
  const prepare = `apt-get update && apt-get install -y --no-install-recommends ${packages} && useradd -m ann`;
  await buildah("run", machine, "--", "sh", "-c", prepare);
  const launcher = join(dir, machine);
  const command = `buildah run ${runFlags.join(" ")} ${machine} -- /opt/package/edgeseal`;
  writeFileSync(launcher, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o700 });
  return { launcher, env: BUILDAH_ENV };
}

test("as a user with only pip, everything comes from conda-forge", async () => {
  const machine = await newMachine("python3-pip", ["--user", "ann", "--workingdir", "/home/ann"]);
  const output = await runMainJob(machine);
  expect(output).toContain("installing from conda-forge into /home/ann/.cache/edgeseal/toolchain");
  expect(output).not.toContain("with apt");
});

test("as root, the toolchain comes from apt", async () => {
  const output = await runMainJob(await newMachine("ccache", ["--workingdir", "/root", ...ccacheMounts()]));
  expect(output).toMatch(/installing with apt: .*g\+\+/);
  expect(output).not.toContain("edgeseal/toolchain");
});
