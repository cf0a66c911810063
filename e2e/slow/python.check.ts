// `pip install ./edge-client/python` on a machine that has nothing but Python and a C compiler.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../cli/src/programs.ts";
import { fromRoot } from "../../setup/esbuild.ts";

const COMPILER = ["cc", "as", "ld", "ar", "ranlib"];
// CMake asks it for the processor.
const BASE_SYSTEM = ["uname"];

test("the Python client installs, and fills an outbox, with only a C compiler on the PATH", () => {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-python-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const [bin, python] = [join(dir, "bin"), join(dir, "env/bin/python")];
  mkdirSync(bin);
  for (const name of [...COMPILER, ...BASE_SYSTEM]) symlinkSync(findProgram(name) as string, join(bin, name));
  execFileSync("python3", ["-m", "venv", "--without-pip", join(dir, "env")]);
  execFileSync("pip3", ["--python", python, "install", "pip"]);

  const run = (...args: string[]) =>
    execFileSync(python, args, { cwd: dir, env: { ...process.env, PATH: bin }, encoding: "utf8" });
  run("-m", "pip", "install", fromRoot("edge-client/python"));
  const credential = { version: 1, gateway: "ws://127.0.0.1:0/", name: "meter", suite: "estate-tweaes" };
  const program = `import edgeseal, sys
print(edgeseal.connect(sys.argv[1], folder="meter", wait=False).enqueue("a", 1))`;
  expect(run("-c", program, JSON.stringify({ ...credential, secret: "A".repeat(43) }))).toMatch(
    /^meter\/\w+\/1\n$/,
  );
});
