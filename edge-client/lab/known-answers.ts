// Picks the cases that go into the page, when it is bundled.
import { readFile } from "node:fs/promises";
import { fromRoot } from "../../setup/esbuild.ts";
import type { KnownAnswer } from "./checks.ts";

// Keeps the page small.
const LONGEST_MESSAGE_BYTES = 260;

async function readRows(name: string) {
  const text = await readFile(fromRoot("proto/vectors", name), "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export async function chooseKnownAnswers(): Promise<KnownAnswer[]> {
  const others = (await readRows("ciphers-generated.jsonl"))
    .filter(({ op }) => op === "seal")
    .map(({ alg, key, nonce, ad, msg, out }) => ({
      suite: alg,
      key,
      nonce,
      ad,
      plaintext: msg,
      sealed: out,
    }));
  return [...(await readRows("estate-long.jsonl")), ...others].filter(
    ({ ad, plaintext }) => (ad.length + plaintext.length) / 2 <= LONGEST_MESSAGE_BYTES,
  );
}
