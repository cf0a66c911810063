// The slow check that plants these is seldom run, so this notices when the worker's code moves on.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { BUGS } from "./planted-bugs.ts";

test.each(BUGS)("the worker still has the code to replace, so that $bug", ({ file, sound }) => {
  expect(readFileSync(fromRoot("gpu-worker/src", file), "utf8")).toContain(sound);
});
