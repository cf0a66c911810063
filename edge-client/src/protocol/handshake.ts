// The hello and the welcome, and the keys that come of them.
import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import constants from "../../../proto/constants.json" with { type: "json" };
import { FRAME_HEADER_BYTES, helloPrefix, newFrame, readU32 } from "../../../proto/ts/frames.ts";
import type { Suite } from "../../../proto/ts/suites.ts";
import { wire } from "../../../proto/ts/wire.ts";
import { initiateNoise, type NoiseResult } from "./noise.ts";

const SLOT_BYTES = 32;
const SESSION_BYTES = 4;

export interface LaneKeys {
  data: Uint8Array;
  control: Uint8Array;
}

export interface SessionKeys {
  session: number;
  suite: Suite;
  send: LaneKeys;
  receive: LaneKeys;
  nextSecret: Uint8Array;
}

export interface Handshake {
  session: number;
  /** The whole frame. */
  hello: Uint8Array<ArrayBuffer>;
  /** Reads a whole welcome frame. Gives `undefined` for a forged one or another session's, and may be called again. */
  finish(frame: Uint8Array): { welcome: wire.Welcome; keys: SessionKeys } | undefined;
}

export function keyId(secret: Uint8Array): Uint8Array {
  return hmac(sha256, secret, utf8ToBytes(constants.keyIdLabel)).subarray(0, constants.keyIdBytes);
}

function deriveKeys({ hash, keys }: NoiseResult, session: number, suite: Suite): SessionKeys {
  const label = utf8ToBytes(constants.sessionKeysLabel);
  const output = hkdf(sha256, concatBytes(...keys), hash, label, 5 * SLOT_BYTES);
  const slot = (index: number, size = suite.keyBytes): Uint8Array =>
    output.slice(index * SLOT_BYTES, index * SLOT_BYTES + size);
  return {
    session,
    suite,
    send: { data: slot(0), control: slot(1) },
    receive: { data: slot(2), control: slot(3) },
    nextSecret: slot(4, constants.secretBytes),
  };
}

/** With `publicKey`, the secret is a group's. */
export function startHandshake(client: {
  name: string;
  suite: Suite;
  secret: Uint8Array;
  publicKey?: Uint8Array;
}): Handshake {
  const { name, suite, secret, publicKey } = client;
  const session = readU32(randomBytes(SESSION_BYTES), 0) || 1;
  const prefix = helloPrefix({ suite: suite.id, session, keyId: keyId(secret), name });
  const prologue = concatBytes(utf8ToBytes(constants.prologueLabel), prefix);
  const noise = initiateNoise(secret, prologue, undefined, undefined, publicKey);
  const hello = newFrame(wire.FrameKind.FRAME_KIND_HELLO, constants.helloBytes);
  hello.set(concatBytes(prefix, noise.message), FRAME_HEADER_BYTES);

  return {
    session,
    hello,
    finish(frame) {
      if (readU32(frame, FRAME_HEADER_BYTES) !== session) return undefined;
      const result = noise.finish(frame.subarray(FRAME_HEADER_BYTES + SESSION_BYTES));
      return (
        result && { welcome: wire.Welcome.decode(result.payload), keys: deriveKeys(result, session, suite) }
      );
    },
  };
}
