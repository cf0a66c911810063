// The responder of a handshake, for one who poses as the worker. It shares no code with the SDK's initiator.

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import type { Ciphers } from "../../native/ts/ciphers.ts";
import constants from "../../proto/constants.json" with { type: "json" };
import type { Access } from "../../proto/ts/access.ts";
import {
  associatedData,
  FRAME_HEADER_BYTES,
  HELLO_PREFIX_BYTES,
  newFrame,
  readU32,
  SEALED_HEADER_BYTES,
} from "../../proto/ts/frames.ts";
import { type Suite, suites } from "../../proto/ts/suites.ts";
import { wire } from "../../proto/ts/wire.ts";
import { CONTROL, DATA, refilled } from "./false-gateway.ts";

const KEY_BYTES = 32;
/** A false session gives no receipt for this payload. */
export const UNRECEIPTED = "forged";

function respond(
  hello: Uint8Array,
  link: Pick<Access, "secret" | "publicKey">,
  privateKey: Uint8Array | undefined,
  welcome: wire.Welcome.$Properties,
) {
  const body = hello.subarray(FRAME_HEADER_BYTES);
  const theirs = body.subarray(HELLO_PREFIX_BYTES, HELLO_PREFIX_BYTES + KEY_BYTES);
  const ours = x25519.keygen();
  let hash: Uint8Array = sha256(
    Buffer.from(`Noise_${link.publicKey ? "NK" : "NN"}psk0_25519_ChaChaPoly_SHA256`),
  );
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
  if (link.publicKey) mixHash(link.publicKey);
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
  mixHash(sealed);
  const split = hkdf(sha256, new Uint8Array(), chain, undefined, 2 * KEY_BYTES);
  return {
    frame,
    session,
    keys: hkdf(sha256, split, hash, Buffer.from(constants.sessionKeysLabel), 4 * KEY_BYTES),
  };
}

/** Answers a whole hello frame without checking it. With no `privateKey`, it leaves out the step that needs one. */
export const falseWelcome = (...given: Parameters<typeof respond>): Uint8Array => respond(...given).frame;

/** Admits whoever has `secret`, in the hello's suite. Gives the function that takes each later frame, and tells its payloads. */
export function falseSession(
  hello: Uint8Array,
  secret: Uint8Array,
  ciphers: Ciphers,
  send: (frame: Uint8Array) => void,
): (frame: Buffer) => string[] {
  const suite = suites.find(({ id }) => id === hello[FRAME_HEADER_BYTES + 1]) as Suite;
  const {
    frame: welcome,
    session,
    keys,
  } = respond(hello, { secret }, undefined, { workerTimeMs: Date.now() });
  const run = (kind: wire.FrameKind, from: "client" | "worker", firstCounter: number) => {
    const start = KEY_BYTES * ((from === "worker" ? 2 : 0) + (kind === DATA ? 0 : 1));
    const ad = associatedData(kind, from, readU32(session, 0));
    return { suite: suite.id, key: keys.slice(start, start + suite.keyBytes), ad, firstCounter };
  };
  let controlsSent = 0;
  const answer = (model: Buffer, control: wire.WorkerControl.$Properties): void => {
    const text = wire.WorkerControl.encode(control).finish();
    const frame = refilled(model, [new Uint8Array(text.length + suite.tagBytes)]);
    frame[0] = CONTROL;
    frame.writeUInt32LE(controlsSent, FRAME_HEADER_BYTES + session.length);
    ciphers.sealRun(run(CONTROL, "worker", controlsSent++), [text], frame, SEALED_HEADER_BYTES);
    send(frame);
  };
  send(welcome);
  return (frame) => {
    const limits = { inFlightMessages: 1000, inFlightBytes: 1 << 20, heartbeatMs: 60_000 };
    if (controlsSent === 0) answer(frame, { ready: { limits } });
    if (frame[0] !== DATA) return [];
    const counter = readU32(frame, FRAME_HEADER_BYTES + session.length);
    const opened = ciphers.openRun(run(DATA, "client", counter), frame.subarray(SEALED_HEADER_BYTES));
    return (opened as Uint8Array[]).map((message) => {
      const { stream, number, content } = wire.Publish.decode(message);
      const payload = Buffer.from(wire.Content.decode(content).payload).toString();
      if (payload !== UNRECEIPTED) answer(frame, { receipts: [{ stream, through: number }] });
      return payload;
    });
  };
}
