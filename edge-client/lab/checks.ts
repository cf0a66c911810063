// Known answers. Each check gives what went wrong, or `undefined`.
import { equalBytes } from "@noble/ciphers/utils.js";
import { hexToBytes, randomBytes } from "@noble/hashes/utils.js";
import type { Ciphers } from "../../native/ts/ciphers.ts";
import type { Suite } from "../../proto/ts/suites.ts";
import type { Variant } from "./variants/index.ts";

/** In hexadecimal. */
export type KnownAnswer = Record<"suite" | "key" | "nonce" | "ad" | "plaintext" | "sealed", string>;

export function withBitFlipped(bytes: Uint8Array, bit: number): Uint8Array {
  return bytes.map((byte, index) => (index === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte));
}

export function checkSuite(ciphers: Ciphers, suite: Suite, answers: KnownAnswer[]): string | undefined {
  if (answers.length === 0) return "it has no known answers";
  for (const [index, answer] of answers.entries()) {
    const [plaintext, sealed] = [hexToBytes(answer.plaintext), hexToBytes(answer.sealed)];
    const job = {
      suite: suite.id,
      key: hexToBytes(answer.key),
      nonce: hexToBytes(answer.nonce),
      ad: hexToBytes(answer.ad),
    };
    const [made] = ciphers.seal([{ ...job, input: plaintext }]);
    const [opened, forged] = ciphers.open(
      [sealed, withBitFlipped(sealed, index % (8 * sealed.length))].map((input) => ({ ...job, input })),
    );
    if (!made || !equalBytes(made, sealed)) return `case ${index + 1} is sealed wrongly`;
    if (!opened || !equalBytes(opened, plaintext)) return `case ${index + 1} is opened wrongly`;
    if (forged) return `case ${index + 1} opens with a bit flipped`;
  }
  return undefined;
}

/** It must give the published block, and agree on random ones with `peer`, another variant of its cipher. */
export function checkVariant({ encrypt, published }: Variant, peer: Variant): string | undefined {
  const block = published.block.slice();
  encrypt(published.key, block);
  if (!equalBytes(block, published.encrypted)) return "it misses the published answer";
  const [key, ours] = [randomBytes(published.key.length), randomBytes(1024)];
  const theirs = ours.slice();
  encrypt(key, ours);
  peer.encrypt(key, theirs);
  return equalBytes(ours, theirs) ? undefined : "it disagrees with the other variants";
}
