// The responder of a group's handshake, for one who poses as the worker. It shares no code with the SDK's initiator.
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import constants from "../../proto/constants.json" with { type: "json" };
import type { Access } from "../../proto/ts/access.ts";
import { FRAME_HEADER_BYTES, HELLO_PREFIX_BYTES, newFrame } from "../../proto/ts/frames.ts";
import { wire } from "../../proto/ts/wire.ts";

const KEY_BYTES = 32;

/** Answers a whole hello frame without checking it. With no `privateKey`, it leaves out the step that needs one. */
export function falseWelcome(
  hello: Uint8Array,
  link: Access,
  privateKey: Uint8Array | undefined,
  welcome: wire.Welcome.$Properties,
): Uint8Array {
  const body = hello.subarray(FRAME_HEADER_BYTES);
  const theirs = body.subarray(HELLO_PREFIX_BYTES, HELLO_PREFIX_BYTES + KEY_BYTES);
  const ours = x25519.keygen();
  let hash: Uint8Array = sha256(Buffer.from("Noise_NKpsk0_25519_ChaChaPoly_SHA256"));
  let chain = hash;
  const mixHash = (...parts: Uint8Array[]): void => {
    hash = sha256(Buffer.concat([hash, ...parts]));
  };
  const mixKey = (material: Uint8Array): Uint8Array => {
    const output = hkdf(sha256, material, chain, undefined, 2 * KEY_BYTES);
    chain = output.subarray(0, KEY_BYTES);
    return output.subarray(KEY_BYTES);
  };

  mixHash(Buffer.from(constants.prologueLabel), body.subarray(0, HELLO_PREFIX_BYTES));
  mixHash(link.publicKey as Uint8Array);
  mixHash(mixKey(link.secret));
  mixHash(theirs);
  mixKey(theirs);
  if (privateKey) mixKey(x25519.getSharedSecret(privateKey, theirs));
  mixHash(body.subarray(HELLO_PREFIX_BYTES + KEY_BYTES));
  mixHash(ours.publicKey);
  mixKey(ours.publicKey);
  const key = mixKey(x25519.getSharedSecret(ours.secretKey, theirs));
  const sealed = chacha20poly1305(key, new Uint8Array(12), hash).encrypt(
    wire.Welcome.encode(welcome).finish(),
  );

  const session = body.subarray(2, 6);
  const answer = Buffer.concat([session, ours.publicKey, sealed]);
  const frame = newFrame(wire.FrameKind.FRAME_KIND_WELCOME, answer.length);
  frame.set(answer, FRAME_HEADER_BYTES);
  return frame;
}
