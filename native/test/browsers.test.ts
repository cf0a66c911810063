// Both WebAssembly modules in the browsers' own compilers.
import { build } from "esbuild";
import { expect, test } from "vitest";
import { launchBrowser } from "../../e2e/support/browser.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { readVectors, suiteId } from "./support.ts";

const VECTORS = [
  ...readVectors("proto/vectors/estate-long.jsonl"),
  ...readVectors("proto/vectors/ciphers-generated.jsonl")
    .filter(({ op }) => op === "seal")
    .map((row) => ({ ...row, suite: row.alg, plaintext: row.msg, sealed: row.out })),
].map((vector) => ({ ...vector, id: suiteId(vector.suite) }));

const { outputFiles } = await build({
  entryPoints: [fromRoot("native/ts/wasm.ts")],
  bundle: true,
  globalName: "edgeseal",
  write: false,
});

/** Runs in the page. */
async function answer(vectors) {
  const validate = WebAssembly.validate;
  const results = { sealed: [], plaintext: [], simd: undefined };
  WebAssembly.validate = (module) => (results.simd = validate(module));
  const bytes = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  const toHex = (array) => Array.from(array, (byte) => byte.toString(16).padStart(2, "0")).join("");
  for (const [name, own] of Map.groupBy(vectors, ({ suite }) => suite)) {
    const ciphers = await edgeseal.loadWasmCiphers(name);
    const jobs = (field) =>
      own.map((v) => ({
        suite: v.id,
        key: bytes(v.key),
        nonce: bytes(v.nonce),
        ad: bytes(v.ad),
        input: bytes(v[field]),
      }));
    results.sealed.push(...ciphers.seal(jobs("plaintext")).map(toHex));
    results.plaintext.push(...ciphers.open(jobs("sealed")).map(toHex));
  }
  return results;
}

test.for([
  { browser: "chromium", simd: true, args: [] },
  { browser: "firefox", simd: true, args: [] },
  // V8 has no WebAssembly SIMD on an x86 without SSE4.1.
  { browser: "chromium", simd: false, args: ["--js-flags=--no-enable-sse4-1"] },
])(
  "$browser seals and opens every suite's vectors (SIMD: $simd)",
  async ({ browser: name, simd, args }, { skip }) => {
    skip(!simd && process.arch !== "x64");
    const vectors = VECTORS.toSorted((a, b) => a.id - b.id);
    const browser = await launchBrowser(name, { args });
    try {
      const page = await browser.newPage();
      await page.addScriptTag({ content: outputFiles[0].text });
      expect(await page.evaluate(answer, vectors)).toEqual({
        sealed: vectors.map(({ sealed }) => sealed),
        plaintext: vectors.map(({ plaintext }) => plaintext),
        simd,
      });
    } finally {
      await browser.close();
    }
  },
);
