// Unrolls JavaScript when the lab is bundled, so that the looped and unrolled variants have one source.
import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";

const COUNTED_LOOP = /^( +)for \(let (\w+) = (\d+); \2 < (\d+); \2\+\+\) \{\n(.*?)^\1\}$/gms;

/** Repeats the body of each loop that counts between two numerals. */
export function unroll(source: string): string {
  return source.replace(COUNTED_LOOP, (_loop, indent, counter, from, to, body) => {
    const pass = (_: unknown, index: number): string =>
      `${indent}{\n${unroll(body).replace(new RegExp(`\\b${counter}\\b`, "g"), `${Number(from) + index}`)}${indent}}`;
    return Array.from({ length: to - from }, pass).join("\n");
  });
}

/** Answers `import … with { loops: "unrolled" }`. */
export const unrollLoops: Plugin = {
  name: "unroll-loops",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path, with: { loops } }) =>
      loops === "unrolled" ? { contents: unroll(await readFile(path, "utf8")), loader: "ts" } : undefined,
    );
  },
};
