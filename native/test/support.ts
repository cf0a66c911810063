import { existsSync, readFileSync } from "node:fs";
import { vi } from "vitest";
import SUITES from "../../proto/suites.json" with { type: "json" };
import { fromRoot } from "../../setup/esbuild.ts";
import { loadAddonCiphers } from "../ts/addon.ts";
import { loadWasmCiphers } from "../ts/wasm.ts";

export const ADDON = fromRoot("build/bin/edgeseal.node");

/** Loads WebAssembly as a browser without SIMD would. */
async function loadWithoutSimd(suiteName) {
  const validate = vi.spyOn(WebAssembly, "validate").mockReturnValue(false);
  return loadWasmCiphers(suiteName).finally(() => validate.mockRestore());
}

const ESTATE = SUITES.filter(({ family }) => family === "estate");

/** A name, the ciphers, and the suites that they have. */
export const ENGINES = [
  ["addon", loadAddonCiphers(ADDON), SUITES],
  ["inlined wasm with SIMD", await loadWasmCiphers(), ESTATE],
  ["inlined wasm without SIMD", await loadWithoutSimd("estate-twegift"), ESTATE],
  ["whole wasm with SIMD", await loadWasmCiphers("hight-eax"), SUITES],
  ["whole wasm without SIMD", await loadWithoutSimd("ascon-aead128"), SUITES],
];

export const hex = (bytes) => bytes && Buffer.from(bytes).toString("hex");
export const counting = (size, from = 0) => Uint8Array.from({ length: size }, (_, i) => (from + i) % 251);
export const suiteOf = (id) => SUITES.find((suite) => suite.id === id);
export const suiteId = (name) => SUITES.find((suite) => suite.name === name).id;

export function readVectors(path) {
  return readFileSync(fromRoot(path), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Other people's vectors are not ours to commit, but are used where a checkout has them beside it. */
export const CIPHER_VECTORS = [
  { path: "proto/vectors/ciphers-generated.jsonl", suiteRows: 237, primitiveRows: 226 },
  { path: "../shared/vectors/ciphers/published.jsonl", suiteRows: 1119, primitiveRows: 327 },
].filter(({ path }, index) => index === 0 || existsSync(fromRoot(path)));
