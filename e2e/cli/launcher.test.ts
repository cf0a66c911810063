// The real launcher and set-up, with real CMake and npm, around a package so small that it builds in a moment.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { runCli } from "../support/system.ts";

const cli = (version) =>
  `console.log("${version}", process.argv.slice(2).join("|"), require("fs").readFileSync(0, "utf8"));`;

function makePackage(place) {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-launcher-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const folder = join(dir, place);
  const write = (path, text) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
    // The time that npm gives every file.
    utimesSync(join(folder, path), 499_162_500, 499_162_500);
  };
  for (const path of ["edgeseal", "setup"]) cpSync(fromRoot(path), join(folder, path), { recursive: true });
  write("setup/packages.txt", "run program:cmake - -\n");
  write("setup/bundle.ts", `require("fs").appendFileSync(${JSON.stringify(join(dir, "builds"))}, "+");`);
  write("package.json", JSON.stringify({ devDependencies: { tsx: `file:${fromRoot("node_modules/tsx")}` } }));
  write("cli/main.js", cli("one"));
  write(
    "CMakeLists.txt",
    "cmake_minimum_required(VERSION 3.22)\nproject(tiny NONE)\nconfigure_file(cli/main.js js/cli.js COPYONLY)\nadd_custom_target(edgeseal-runtime)\n",
  );
  // As npm links it.
  const launcher = join(dir, "edgeseal");
  symlinkSync(join(place, "edgeseal"), launcher);
  const env = { EDGESEAL_PREBUILT: "0", EDGESEAL_CACHE: join(dir, "cache"), npm_config_offline: "true" };
  return {
    folder,
    write,
    run: (args, options = {}) =>
      runCli(args, { launcher, cwd: dir, ...options, env: { ...env, ...options.env } }),
    builds: () => readFileSync(join(dir, "builds"), "utf8").length,
  };
}

test("first runs at once share one build, which leaves their input and output alone", async () => {
  const { run, builds } = makePackage("my checkout");
  const runs = await Promise.all(["a", "b", "c"].map((input) => run(["pub", "two words"], { input })));
  expect(runs.map(({ stdout }) => stdout)).toEqual(
    ["a", "b", "c"].map((input) => `one pub|two words ${input}\n`),
  );
  expect(await run(["status"])).toMatchObject({ status: 0, stderr: "" });
  expect(builds()).toBe(1);
});

test("an installed package is built in the cache, and again after an upgrade unless it is declared built", async () => {
  const { folder, run, write, builds } = makePackage("lib/node_modules/edgeseal");
  expect((await run(["status"])).stdout).toMatch(/^one/);
  expect(existsSync(join(folder, "build"))).toBe(false);
  const copies = join(folder, "../../../cache/builds");
  const unchangedAt = () => statSync(join(copies, readdirSync(copies)[0], "CMakeLists.txt")).mtimeMs;
  const before = unchangedAt();
  write("cli/test/a.test.ts", "");
  write("cli/main.js", cli("two"));
  expect((await run(["status"])).stdout).toMatch(/^two/);
  expect(unchangedAt(), "a file that is the same would be compiled again").toBe(before);
  write("cli/test/a.test.ts", "// A test is not part of the build.");
  await run(["status"]);
  expect(builds()).toBe(2);

  write("build/js/cli.js", cli("prebuilt"));
  expect(await run(["status"], { env: { EDGESEAL_PREBUILT: "1" } })).toMatchObject({
    stdout: "prebuilt status \n",
    stderr: "",
  });
});

test("the relay is built by itself, without what only the servers need", async () => {
  const { folder, run, write } = makePackage("checkout");
  write("setup/packages.txt", "run program:cmake - -\nrun program:no-such-server - -\n");
  write("CMakeLists.txt", 'message(FATAL_ERROR "the whole tree was configured")');
  write(
    "native/CMakeLists.txt",
    "cmake_minimum_required(VERSION 3.22)\nproject(tiny NONE)\nconfigure_file(CMakeLists.txt generated/native/a.wasm COPYONLY)\nadd_custom_target(edgeseal_wasm)\n",
  );
  write("setup/bundle.ts", 'require("fs").cpSync("cli/main.js", "build/js/relay.js");');
  expect((await run(["relay", "--listen", "a:1"])).stdout).toBe("one --listen|a:1 \n");
  expect(existsSync(join(folder, "build/generated/native/a.wasm"))).toBe(true);
  expect(await run(["relay"])).toMatchObject({ status: 0, stderr: "" });
});

test("a build that fails shows why, and is tried again", async () => {
  const { run, write } = makePackage("checkout");
  write("setup/bundle.ts", 'throw new Error("the cause");');
  for (const _attempt of [1, 2]) {
    const failed = await run(["status"], { env: { TMPDIR: dirname(makePackage("logs").folder) } });
    expect(failed).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("the cause") });
  }
});

test("doctor names a missing tool and installs nothing; up names one that it cannot get", async () => {
  const { folder, run, write } = makePackage("checkout");
  write("setup/packages.txt", "run header:no/such/header.h libnosuch-dev nosuch\n");
  expect(await run(["doctor"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/no\/such\/header.h +apt: libnosuch-dev/),
  });
  expect((await run(["--help"])).stdout).toContain("not built yet");
  expect(existsSync(join(folder, "build"))).toBe(false);
  write("setup/packages.txt", "run program:no-such-tool - -\n");
  expect(await run(["up"])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/could not be installed.*\n +no-such-tool/),
  });
});
