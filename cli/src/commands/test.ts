import type { Command } from "commander";
import { command } from "../options.ts";
import { note } from "../output.ts";
import { inTree } from "../places.ts";
import { runProgram } from "../programs.ts";

export function addTest(program: Command): void {
  command(
    program,
    "test [files...]",
    "set up and run every test, browsers included",
    [
      "edgeseal test",
      "edgeseal test csv e2e/cli   # only the TypeScript test files with these in their paths",
    ],
    [],
  ).action(async (files: string[]) => {
    const suites = {
      ...(files.length === 0 && {
        ctest: ["ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error"],
      }),
      vitest: [process.execPath, "node_modules/vitest/vitest.mjs", "run", ...files],
    };
    // The user's own settings, such as EDGESEAL_DATA or EDGESEAL_REDIS, must not steer a test at their system.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(
        ([name]) => !/^EDGESEAL_(?!CHROMIUM|FIREFOX|CACHE|SEED|TEST_)/.test(name),
      ),
    );
    const failed: string[] = [];
    for (const [name, suite] of Object.entries(suites)) {
      const status = await runProgram(suite, { cwd: inTree(), env });
      if (status !== 0) failed.push(name);
      if (status > 128) break;
    }
    if (failed.length > 0) throw new Error(`tests failed in ${failed.join(" and ")}; see above`);
    note("All tests passed.");
  });
}
