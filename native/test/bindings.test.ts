import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import SUITES from "../../proto/suites.json" with { type: "json" };
import { fromRoot } from "../../setup/esbuild.ts";
import { loadAddonCiphers } from "../ts/addon.ts";
import { loadWasmCiphers } from "../ts/wasm.ts";
import { ADDON, counting } from "./support.ts";

const addon = createRequire(import.meta.url)(ADDON);

test("the addon throws on arguments of the wrong kind or size", () => {
  const arena = new Uint8Array(64);
  const detached = new Uint8Array(64);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  for (const call of [addon.jobs, addon.run]) {
    expect(() => call()).toThrow(/must be a Uint8Array/);
    expect(() => call(new Float64Array(8), 0, 0, 0, 1, 0)).toThrow(/must be a Uint8Array/);
    expect(() => call(arena, 40, 25, 0, 1, 0)).toThrow(/smaller than the two sizes/);
    expect(() => call(detached, 16, 0, 0, 1, 0)).toThrow(/arena is empty/);
    for (const size of [-1, 0.5, 2 ** 32, Number.NaN, "1", 1n, undefined]) {
      expect(() => call(arena, size, 0, 0, 1, 0)).toThrow(/whole number/);
    }
  }
});

test("the addon stays inside an arena of any content", () => {
  // Mostly zeros and small numbers, so that many headers and sizes are nearly right.
  const byte = fc.oneof({ arbitrary: fc.constant(0), weight: 5 }, fc.nat(3), fc.nat(40), fc.constant(255));
  const contents = fc.array(byte, { minLength: 1, maxLength: 120, size: "max" });
  const property = fc.property(
    contents,
    fc.nat(60),
    fc.nat(1),
    fc.nat(15),
    (bytes, split, opening, suite) => {
      for (const call of [addon.jobs, addon.run]) {
        const fence = Array(64).fill(0xee);
        const whole = Uint8Array.from([...fence, ...bytes, ...fence]);
        const first = Math.min(split, bytes.length);
        call(whole.subarray(64, -64), first, bytes.length - first, opening, suite, 0);
        expect([...whole.subarray(0, 64), ...whole.subarray(-64)]).toEqual([...fence, ...fence]);
      }
    },
  );
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test("a missing addon is named", () => {
  expect(() => loadAddonCiphers("/nowhere/edgeseal.node")).toThrow(/nowhere\/edgeseal.node/);
});

test.each([true, false])("no secret stays in WebAssembly's memory (SIMD: %s)", async (simd) => {
  vi.spyOn(WebAssembly, "validate").mockReturnValue(simd);
  const instantiate = vi.spyOn(WebAssembly, "instantiate");
  const ciphers = await loadWasmCiphers("ascon-aead128");
  const { memory, arena } = (await instantiate.mock.results[0].value).instance.exports;
  vi.restoreAllMocks();
  const digest = (end) =>
    createHash("sha256")
      .update(new Uint8Array(memory.buffer, 0, end))
      .digest("hex");

  // Whatever form a secret takes, it would make the memory differ when only keys and texts do.
  function memoryAfterEachCall({ id: suite, keyBytes, nonceBytes }, count, secret) {
    const run = { suite, key: new Uint8Array(keyBytes).fill(secret), ad: counting(3), firstCounter: 0 };
    const texts = Array.from({ length: count }, (_, i) =>
      new Uint8Array(i === 7 ? 1300 : 44 + 5 * i).fill(secret),
    );
    const frame = new Uint8Array(4096);
    const body = frame.subarray(0, ciphers.sealRun(run, texts, frame, 0));
    // The arena now holds the ciphertext, which is public.
    const digests = [digest(arena() + run.key.length)];
    expect(ciphers.openRun(run, body)).toEqual(texts);
    digests.push(digest());
    expect(ciphers.openRun({ ...run, firstCounter: 1 }, body)).toBeNull();
    digests.push(digest());
    const jobs = texts.map((input) => ({ ...run, nonce: new Uint8Array(nonceBytes), input }));
    const sealed = ciphers.seal(jobs);
    digests.push(digest());
    expect(ciphers.open(jobs.map((job, i) => ({ ...job, input: sealed[i] })))).toEqual(texts);
    return [...digests, digest()];
  }
  for (const suite of SUITES) {
    for (const count of [1, 20]) {
      // The first pass overwrites what the last shape left.
      const [, one, other] = [1, 2, 3].map((secret) => memoryAfterEachCall(suite, count, secret));
      expect(one, suite.name).toEqual(other);
    }
  }
});

test("both builds of the inlined WebAssembly fit 20 KB gzipped", () => {
  const inlined = readFileSync(fromRoot("build/generated/native/wasm-bytes.ts"));
  expect(gzipSync(inlined).length).toBeLessThan(20_000);
});
