import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { runCli } from "../support/system.ts";

const ENGINES = ["opencl", "cpu", "portable", "wasm"];
const file = readFileSync(fromRoot("proto/vectors/estate-long.jsonl"), "utf8");
const vectors = file
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const crypt = (verb, engine, input, env?) => runCli(["crypt", verb, "--engine", engine], { input, env });

test.each(ENGINES)("crypt --engine %s seals and opens the long vectors, in order", async (engine) => {
  expect((await crypt("seal", engine, file)).lines).toEqual(vectors.map(({ sealed }) => ({ sealed })));
  expect((await crypt("open", engine, file)).lines).toEqual(vectors.map(({ plaintext }) => ({ plaintext })));
});

test("a bad line fails alone, and wasm answers it as the native engines do", async () => {
  const [good] = vectors;
  const faults = [
    { suite: "aes" },
    { key: "00" },
    { nonce: 7 },
    { ad: "0g" },
    { ad: "00" },
    { sealed: "00" },
    { sealed: undefined },
  ];
  const input = `\ufeff${["[]", "", "{", ...[...faults, {}].map((fault) => JSON.stringify({ ...good, ...fault }))].join("\r\n")}`;
  const { lines } = await crypt("open", "wasm", input);
  expect(lines).toEqual([
    ...Array(faults.length + 2).fill({ error: expect.any(String) }),
    { plaintext: good.plaintext },
  ]);
  expect((await crypt("open", "cpu", input)).lines).toEqual(lines);
});

test("crypt fails rather than use another engine than the one named", async () => {
  const result = await crypt("seal", "opencl", file, { EDGESEAL_OPENCL_DEVICE: "no such device" });
  expect(result).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("OpenCL") });
});
