import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadWasmCiphers } from "../../native/ts/wasm.ts";
import { suites } from "../../proto/ts/suites.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { checkSuite } from "../lab/checks.ts";
import { chooseKnownAnswers } from "../lab/known-answers.ts";
import { recommend } from "../lab/recommend.ts";
import { unroll } from "../lab/variants/unroll.ts";

const timed = (defaultNs) => [
  { name: "estate-tweaes", standing: "estate", nsPerMessage: defaultNs },
  { name: "ascon-aead128", standing: "standard", nsPerMessage: 100 },
  { name: "lea-128-gcm", standing: "standard", nsPerMessage: 300 },
  { name: "hight-eax", standing: "research", nsPerMessage: 1 },
];

test("the default is advised unless another is clearly faster, and a research suite never is", () => {
  expect(recommend(timed(120), false).suite).toBe("estate-tweaes");
  expect(recommend(timed(200), false)).toEqual({
    suite: "ascon-aead128",
    reason: expect.stringContaining("2.0 times"),
  });
  expect(recommend(timed(10), true).suite).toBe("ascon-aead128");
  expect(recommend(timed(10).slice(3), false)).toBeUndefined();
});

test("a suite fails its check if it seals wrongly, opens a forgery, or has no known answers", async () => {
  const ciphers = await loadWasmCiphers();
  const [suite, other] = suites.filter(({ family }) => family === "estate");
  const answers = (await chooseKnownAnswers()).filter((answer) => answer.suite === suite.name);
  expect(checkSuite(ciphers, suite, answers)).toBeUndefined();
  expect(checkSuite(ciphers, other, answers)).toContain("sealed wrongly");
  const gullible = { ...ciphers, open: (jobs) => ciphers.open(jobs.map(() => jobs[0])) };
  expect(checkSuite(gullible, suite, answers)).toContain("opens with a bit flipped");
  expect(checkSuite(ciphers, suite, [])).toContain("no known answers");
});

test.each(["lea", "pipo"])("unrolling %s leaves only the loops over the blocks", (cipher) => {
  const source = readFileSync(fromRoot(`edge-client/lab/variants/${cipher}.ts`), "utf8");
  expect(unroll(source).match(/for \(let \w+/g)).toEqual(["for (let at", "for (let at"]);
});
