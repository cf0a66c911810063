// deploy/restore, with a real backup and a real Redis. In place of Docker, a script notes each call and runs the service.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { startRedis } from "../support/own-servers.ts";
import { startSystem } from "../support/system.ts";
import { scratchFolder, startScript } from "./scripts.ts";

const DOCKER = `#!/bin/bash
echo "\${*:2}" >>"$CALLS"
case $2 in
  ps) printf '%s\\n' $RUNNING ;;
  run)
    if [ "$5" = -e ]; then export "$6" && shift 2; fi
    exec restore-input "\${@:6}"
    ;;
esac
`;
const FIRST_KEY = `${"ab".repeat(32)}\n`;

async function newMachine() {
  const dir = scratchFolder();
  const [secrets, calls] = [join(dir, "secrets"), join(dir, "calls")];
  mkdirSync(secrets);
  writeFileSync(join(secrets, "master.key"), FIRST_KEY);
  writeFileSync(join(dir, "docker"), DOCKER, { mode: 0o755 });
  symlinkSync(fromRoot("edgeseal"), join(dir, "edgeseal"));
  const env = {
    PATH: dir,
    CALLS: calls,
    EDGESEAL_PREBUILT: "1",
    EDGESEAL_REDIS: `redis://127.0.0.1:${await startRedis(dir, ["--save", ""])}`,
    EDGESEAL_MASTER_KEY_FILE: join(secrets, "master.key"),
    EDGESEAL_ARCHIVE: join(dir, "archive"),
  };
  return {
    keys: () => readdirSync(secrets).map((name) => [name, readFileSync(join(secrets, name), "utf8")]),
    async restore(args: string[], RUNNING = "") {
      writeFileSync(calls, "");
      const { status, stderr } = await startScript("restore", args, { ...env, RUNNING }).exited;
      return { status, stderr, calls: readFileSync(calls, "utf8").split("\n").slice(1, -1) };
    },
  };
}

test("one command restores on a new machine and over a running system, and a refusal changes nothing", async () => {
  const [system, machine] = await Promise.all([startSystem({ flags: ["--archive", "none"] }), newMachine()]);
  onTestFinished(() => system.close());
  const [backup, keyFile] = [join(system.dir, "last monday"), join(system.dir, "from notepad.key")];
  await system.cli(["backup", backup, "--archive", "none"]);
  const key = readFileSync(system.folder.masterKey, "utf8");
  writeFileSync(keyFile, `\ufeff${key.replace("\n", "\r\n")}`);

  expect(await machine.restore([backup], "redis proxy worker console")).toEqual({
    status: 1,
    stderr: expect.stringContaining("master key"),
    calls: ["stop console worker", "run --rm -T restore", "start console worker"],
  });
  expect(await machine.restore([keyFile, "--master-key-file", keyFile])).toMatchObject({ status: 1 });
  expect(machine.keys()).toEqual([["master.key", FIRST_KEY]]);

  expect(await machine.restore([backup, "--master-key-file", keyFile])).toEqual({
    status: 0,
    stderr: expect.stringContaining("Restored the system"),
    calls: ["run --rm -T restore", "up -d"],
  });
  const keys = [
    ["master.key", key],
    [expect.stringMatching(/^master.key.retired-\d{8}T\d{6}Z$/), FIRST_KEY],
  ];
  expect(machine.keys()).toEqual(keys);

  const all = "console followers gateway direct-gateway worker";
  expect(
    await machine.restore(["--replace", backup, `--master-key-file=${keyFile}`], `${all} postgres`),
  ).toMatchObject({
    status: 0,
    calls: [`stop ${all}`, "run --rm -T restore --replace", "up -d"],
  });
  expect(machine.keys()).toEqual(keys);

  expect(await machine.restore([backup, "--archive", "none", "--replace"])).toMatchObject({
    status: 0,
    calls: ["run --rm -T -e EDGESEAL_ARCHIVE=none restore --replace", "up -d"],
  });
});

test("a mistake in the command stops no service", async () => {
  const machine = await newMachine();
  const file = fromRoot("LICENSE");
  for (const [args, cause] of [
    [[], "Usage:"],
    [[file, file], "Usage:"],
    [[file, "--force"], "Usage:"],
    [[file, "--master-key-file"], "Usage:"],
    [[file, "--archive", "elsewhere"], "Usage:"],
    [["no such file"], "cannot read no such file"],
    [[fromRoot("deploy")], "cannot read"],
    [[file, "--master-key-file", file], "is not a master key"],
  ])
    expect(await machine.restore(args, "worker")).toEqual({
      status: 1,
      stderr: expect.stringContaining(cause),
      calls: [],
    });
});
