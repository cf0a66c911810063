import { existsSync, readFileSync } from "node:fs";
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { bytesToHex, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import { fromRoot } from "../../setup/esbuild.ts";
import { initiateNoise } from "../src/protocol/noise.ts";
import { newKeyPair, portableKeyPair } from "../src/protocol/x25519.ts";

// The Noise_NNpsk0_25519_ChaChaPoly_SHA256 case of the Cacophony test vectors (public domain),
// from tests/vectors/cacophony.txt in GitHub mcginty/snow, commit 8ac60f5.
const published = {
  prologue: "John Galt",
  psk: "This is my Austrian perspective!",
  ephemeral: "893e28b9dc6ca8d611ab664754b8ceb7bac5117349a4439a6b0569da977c464a",
  hash: "f4d03dc34495c95729ea6de9e1b59004b59733102488b3e24bc441e0be208eaf",
  payloads: ["Ludwig von Mises", "Murray Rothbard", "F. A. Hayek", "Carl Menger"],
  messages: [
    "ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c794479b962b8aff8485742ac32f905ba45369e2465fb59e138a93d67a0d1266b6a54",
    "95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843d6062704d5a9c422a8e834423f8c1feada7e8d0d910a1a2cd030fb584221e3",
    "e632c3763d7669067383433197a3baddf146e9e70ad4b4e9e59e0f",
    "64c6bee32ea91c8474bb4c21d7a700109ad45af77b29764ba5eb1e",
  ],
};
const payloads = published.payloads.map(utf8ToBytes);
const answer = hexToBytes(published.messages[1]);

const initiate = (psk = published.psk, prologue = published.prologue) =>
  initiateNoise(
    utf8ToBytes(psk),
    utf8ToBytes(prologue),
    payloads[0],
    portableKeyPair(hexToBytes(published.ephemeral)),
  );

test("the initiator reproduces the published handshake, its hash and both split keys", () => {
  const noise = initiate();
  expect(bytesToHex(noise.message)).toBe(published.messages[0]);
  const { payload, hash, keys } = noise.finish(answer);
  expect(payload).toEqual(payloads[1]);
  expect(bytesToHex(hash)).toBe(published.hash);
  const transport = keys.map((key, side) =>
    chacha20poly1305(key, new Uint8Array(12)).encrypt(payloads[2 + side]),
  );
  expect(transport.map(bytesToHex)).toEqual(published.messages.slice(2));
});

const wholeCase = fromRoot("../shared/vectors/noise/nnpsk0.json");

test.runIf(existsSync(wholeCase))("it reproduces every message of that case's own file", () => {
  const vector = JSON.parse(readFileSync(wholeCase, "utf8"));
  const [hello, welcome, ...transport] = vector.messages;
  const noise = initiateNoise(
    ...[vector.init_psks[0], vector.init_prologue, hello.payload].map(hexToBytes),
    portableKeyPair(hexToBytes(vector.init_ephemeral)),
  );
  const { payload, hash, keys } = noise.finish(hexToBytes(welcome.ciphertext));
  expect([noise.message, payload, hash].map(bytesToHex)).toEqual([
    hello.ciphertext,
    welcome.payload,
    vector.handshake_hash,
  ]);
  const sealed = transport.map((message, index) => {
    const nonce = new Uint8Array(12).with(4, index >> 1);
    return bytesToHex(chacha20poly1305(keys[index % 2], nonce).encrypt(hexToBytes(message.payload)));
  });
  expect(sealed).toEqual(transport.map(({ ciphertext }) => ciphertext));
});

test("a changed or shortened answer is refused, and the true one is still accepted afterwards", () => {
  const noise = initiate();
  for (let index = 0; index < answer.length; index++) {
    expect(noise.finish(answer.with(index, answer[index] ^ 1))).toBeUndefined();
    expect(noise.finish(answer.subarray(0, index))).toBeUndefined();
  }
  expect(noise.finish(new Uint8Array(48))).toBeUndefined();
  expect(noise.finish(answer).payload).toEqual(payloads[1]);
});

test("an answer for another secret or prologue is refused", () => {
  expect(initiate(published.psk.toUpperCase()).finish(answer)).toBeUndefined();
  expect(initiate(published.psk, "another").finish(answer)).toBeUndefined();
});

test("Node's X25519 agrees with the portable one, and both refuse a point of low order", () => {
  const pairs = [newKeyPair(), portableKeyPair()];
  const secrets = pairs.map((pair, side) => bytesToHex(pair.agree(pairs[1 - side].publicKey)));
  expect(secrets[0]).toBe(secrets[1]);
  for (const pair of pairs) expect(() => pair.agree(new Uint8Array(32))).toThrow();
});
