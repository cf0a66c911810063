import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import SUITES from "../../proto/suites.json" with { type: "json" };
import KNOWN_ANSWERS from "./known-answers.json" with { type: "json" };
import { CIPHER_VECTORS, counting, ENGINES, hex, readVectors, suiteId, suiteOf } from "./support.ts";

const SEED = 20210311;
const withInputs = (jobs, inputs) => jobs.map((job, i) => ({ ...job, input: inputs[i] }));
const jobOf = (suite, input, ad = counting(8)) => ({
  suite,
  key: counting(suiteOf(suite).keyBytes),
  nonce: counting(suiteOf(suite).nonceBytes),
  ad,
  input,
});

describe.each(ENGINES)("%s", (_, ciphers, suites) => {
  const has = (name) => suites.some((suite) => suite.name === name);

  test.each(Object.entries(KNOWN_ANSWERS).filter(([name]) => has(name)))(
    "regenerates and opens the known answers of %s",
    (name, sha256) => {
      // Ascon's file starts each string at a number of its own.
      const gap = name === "ascon-aead128" ? 0x10 : 0;
      const jobs = Array.from({ length: 33 * 33 }, (_, i) => ({
        ...jobOf(suiteId(name), counting(Math.floor(i / 33), 2 * gap), counting(i % 33, 3 * gap)),
        nonce: counting(16, gap),
      }));
      const sealed = ciphers.seal(jobs);
      const records = jobs.map(({ key, nonce, input, ad }, i) => {
        const fields = Object.entries({ Key: key, Nonce: nonce, PT: input, AD: ad, CT: sealed[i] });
        return `Count = ${i + 1}\n${fields.map(([field, bytes]) => `${field} = ${hex(bytes).toUpperCase()}\n`).join("")}\n`;
      });
      expect(createHash("sha256").update(records.join("")).digest("hex")).toBe(sha256);
      expect(ciphers.open(withInputs(jobs, sealed)).map(hex)).toEqual(jobs.map((job) => hex(job.input)));
    },
  );

  function expectVectors(vectors) {
    const jobsFrom = (field) =>
      vectors.map((vector) => {
        const [key, nonce, ad, input] = ["key", "nonce", "ad", field].map((f) =>
          Buffer.from(vector[f], "hex"),
        );
        return { suite: suiteId(vector.suite), key, nonce, ad, input };
      });
    for (const [call, from, to] of [
      [ciphers.seal, "plaintext", "sealed"],
      [ciphers.open, "sealed", "plaintext"],
    ]) {
      const expected = vectors.map((vector) => vector[to]);
      expect(call(jobsFrom(from)).map(hex)).toEqual(expected);
      expect(jobsFrom(from).map((job) => hex(call([job])[0]))).toEqual(expected);
    }
  }

  test("seals and opens the long vectors, together and one at a time", () => {
    const vectors = readVectors("proto/vectors/estate-long.jsonl");
    expect(vectors).toHaveLength(180);
    expectVectors(vectors);
  });

  if (suites === SUITES) {
    test.each(CIPHER_VECTORS)("seals and opens $path, together and one at a time", ({ path, suiteRows }) => {
      const rows = readVectors(path).filter(({ alg }) => has(alg));
      expect(rows).toHaveLength(suiteRows);
      expectVectors(rows.map((row) => ({ ...row, suite: row.alg, plaintext: row.msg, sealed: row.out })));
    });
  } else {
    test("says so when asked for a suite that it lacks", () => {
      const job = jobOf(suiteId("ascon-aead128"), counting(20));
      const run = { ...job, firstCounter: 0 };
      expect(() => ciphers.seal([job])).toThrow(/lack that suite/);
      expect(() => ciphers.sealRun(run, [job.input], new Uint8Array(64), 0)).toThrow(/lack that suite/);
    });
  }

  test.each(suites)("$name: any changed bit fails that message alone and releases none of it", ({ id }) => {
    const text = Buffer.from("twenty secret bytes!");
    const genuine = jobOf(id, ciphers.seal([jobOf(id, text)])[0]);
    const forged = ["key", "nonce", "ad", "input"].flatMap((field) =>
      Array.from({ length: genuine[field].length * 8 }, (_, bit) => {
        const changed = genuine[field].slice();
        changed[bit >> 3] ^= 1 << (bit & 7);
        return { ...genuine, [field]: changed };
      }),
    );
    const opened = ciphers.open(forged.flatMap((job) => [job, genuine]));
    expect(opened.map(hex)).toEqual(forged.flatMap(() => [null, hex(text)]));
    // Results share a buffer, so look in all of it.
    const [survivor] = ciphers.open([genuine, ...forged]);
    expect(
      Buffer.from(survivor.buffer)
        .toString("latin1")
        .match(/secret/g),
    ).toHaveLength(1);
  });

  test("refuses input shorter than a tag", () => {
    const jobs = Array.from({ length: 16 }, (_, size) => jobOf(1, counting(size)));
    expect(ciphers.open(jobs)).toEqual(jobs.map(() => null));
  });

  test("takes an empty batch", () => {
    expect([ciphers.seal([]), ciphers.open([])]).toEqual([[], []]);
  });

  test.each([
    [{ suite: 0 }, /no cipher suite has the id 0/],
    [{ suite: "length" }, /no cipher suite/],
    [{ key: counting(15) }, /key must be 16 bytes, not 15/],
    [{ nonce: counting(17) }, /nonce must be 16 bytes, not 17/],
    [{ suite: suiteId("lea-128-gcm"), nonce: counting(0) }, /nonce must be 1 to 255 bytes, not 0/],
    [{ suite: suiteId("hight-eax"), nonce: counting(256) }, /nonce must be 0 to 255 bytes, not 256/],
    [{ ad: undefined }, /associated data must be a Uint8Array/],
    [{ input: "text" }, /input must be a Uint8Array/],
    [{ input: new Uint16Array(4) }, /input must be a Uint8Array/],
  ])("names what is wrong with %o", (change, message) => {
    for (const call of [ciphers.seal, ciphers.open]) {
      expect(() => call([{ ...jobOf(1, counting(20)), ...change }])).toThrow(message);
    }
  });
});

describe("all engines", () => {
  function expectAgreement(all) {
    const digest = (arrays) => arrays.map((bytes) => createHash("sha256").update(bytes).digest("hex"));
    for (const [name, ciphers, suites] of ENGINES) {
      const jobs = all.filter(({ suite }) => suites.includes(suiteOf(suite)));
      const sealed = ENGINES[0][1].seal(jobs);
      expect(digest(ciphers.seal(jobs)), name).toEqual(digest(sealed));
      expect(digest(ciphers.open(withInputs(jobs, sealed))), name).toEqual(
        digest(jobs.map((job) => job.input)),
      );
    }
  }

  test("agree on random mixed batches", () => {
    const bytes = (minLength, maxLength) => fc.uint8Array({ minLength, maxLength, size: "max" });
    const job = fc.constantFrom(...SUITES).chain(({ id, keyBytes, minNonceBytes, maxNonceBytes }) =>
      fc.record({
        suite: fc.constant(id),
        key: bytes(keyBytes, keyBytes),
        nonce: bytes(minNonceBytes, maxNonceBytes),
        ad: bytes(0, 50),
        input: fc.oneof({ arbitrary: bytes(0, 100), weight: 9 }, { arbitrary: bytes(0, 3000), weight: 1 }),
      }),
    );
    const batch = fc.array(job, { maxLength: 150, size: "max" });
    fc.assert(fc.property(batch, expectAgreement), { seed: SEED, numRuns: 25 });
  });

  test("agree on a batch, and on one message, larger than WebAssembly's memory", () => {
    const short = Array.from({ length: 2500 }, (_, i) => jobOf(2, counting(500 + (i % 7))));
    expectAgreement([...short, jobOf(2, counting(1_500_000)), short[0]]);
  });
});
