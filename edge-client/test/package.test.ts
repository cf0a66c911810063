import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";

test("the browser SDK is at most 60 KB gzipped, with its WebAssembly", () => {
  expect(gzipSync(readFileSync(fromRoot("build/sdk/edgeseal.js")), { level: 9 }).length).toBeLessThanOrEqual(
    60_000,
  );
});

test.each(["edgeseal.js", "node.js"])("%s exports the documented names and no others", async (file) => {
  expect(Object.keys(await import(fromRoot("build/sdk", file))).sort()).toEqual(["EdgesealError", "connect"]);
});
