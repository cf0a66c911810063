// The bare block ciphers, CTR and CMAC in WebAssembly. primitives.c does the same for the native paths.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { CIPHER_VECTORS, hex, readVectors } from "./support.ts";

/** Gives a row's result for each way to work it out, or none if the row is of no cipher here. */
function loadPrimitives(build) {
  const bytes = readFileSync(fromRoot(`build/generated/native/primitives-${build}.wasm`));
  const core = new WebAssembly.Instance(new WebAssembly.Module(bytes), {}).exports;
  const memory = new Uint8Array(core.memory.buffer);
  const [primitive, name, key, counter, input, output] = [0, 2048, 2112, 2176, 4096, 32768].map(
    (offset) => core.arena() + offset,
  );
  // Under a key of zeros, simpira-em is the bare permutation.
  const asCipher = (row) =>
    row.op === "permute" ? { ...row, op: "ecb", alg: "simpira-em", key: "00".repeat(16) } : row;

  return (row) => {
    const { op, alg, key: keyHex, nonce = "", msg } = asCipher(row);
    if (!["ecb", "ctr", "cmac"].includes(op)) return [];
    const text = Buffer.from(msg, "hex");
    memory.set(Buffer.from(`${alg}\0`), name);
    memory.set(Buffer.from(keyHex, "hex"), key);
    memory.set(Buffer.from(nonce, "hex"), counter);
    memory.set(text, input);
    if (!core.es_primitive_start(primitive, core.es_path_at(0), name, key)) return [];
    const blockSize = memory[primitive];
    return [false, true].map((precompute) => {
      memory.set(text, output);
      if (op === "ctr") core.es_primitive_ctr(primitive, counter, output, input, text.length, precompute);
      if (op === "cmac") core.es_primitive_cmac(primitive, output, input, text.length);
      for (let at = 0; op === "ecb" && at < text.length; at += blockSize)
        core.es_primitive_encrypt(primitive, output + at);
      return hex(memory.subarray(output, output + (op === "cmac" ? blockSize : text.length)));
    });
  };
}

describe.each(["simd", "plain"])("the %s build", (build) => {
  test.each(CIPHER_VECTORS)("reproduces the bare ciphers' rows of $path", ({ path, primitiveRows }) => {
    const resultsOf = loadPrimitives(build);
    const checked = readVectors(path).filter((row) => {
      const results = resultsOf(row);
      for (const result of results) expect(result, `${row.op} ${row.alg}`).toBe(row.out);
      return results.length > 0;
    });
    expect(checked).toHaveLength(primitiveRows);
  });
});
