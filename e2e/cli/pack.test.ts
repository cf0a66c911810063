// What the tarballs hold. .ci/slow installs the server's; sdk-examples.test.ts runs the client's in Vite and Node.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { runCli } from "../support/system.ts";

const dir = mkdtempSync(join(tmpdir(), "edgeseal-pack-"));
const output = (program, args, cwd = dir) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
let [server, client] = [];
beforeAll(async () => {
  [server, client] = (await runCli(["pack"], { cwd: dir })).stdout.trim().split("\n");
});
afterAll(() => rmSync(dir, { recursive: true }));

test.runIf(existsSync(fromRoot(".git")))(
  "the server's tarball has every source and the lock file, and nothing built",
  () => {
    const packed = output("tar", ["-tzf", server])
      .replaceAll(/^package\//gm, "")
      .split("\n");
    const tracked = output("git", ["ls-files"], fromRoot()).split("\n");
    const forContributors =
      /^\.ci\/|(^|\/)\.(clang-\w+|gitignore|gitattributes|npmrc)$|^(biome\.json|mypy\.ini|ruff\.toml)$/;
    expect(tracked.filter((path) => !forContributors.test(path) && !packed.includes(path))).toEqual([]);
    expect(packed.filter((path) => /^build\/|node_modules/.test(path))).toEqual([]);
  },
);

test("package.json has nothing that breaks an install from a git URL", () => {
  const { workspaces, scripts = {} } = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
  expect(workspaces).toBeUndefined();
  expect(Object.keys(scripts).filter((name) => /build|prepack|prepare|install/.test(name))).toEqual([]);
});

test("the client's tarball installs with no registry and no toolchain, and loads", () => {
  writeFileSync(join(dir, "package.json"), "{}");
  output("npm", ["install", "--offline", "--no-audit", client]);
  const program =
    'import { connect } from "@edgeseal/client"; await connect("nonsense").catch(({ code }) => console.log(code))';
  expect(output(process.execPath, ["--input-type=module", "-e", program])).toBe("bad_access");
});
