// The initiator of Noise_NNpsk0_25519_ChaChaPoly_SHA256, and of its NKpsk0 for a group link.
// Sections refer to revision 34 of the Noise specification.
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { type KeyPair, newKeyPair } from "./x25519.ts";

const KEY_BYTES = 32;
// Each handshake key of these patterns is used once.
const FIRST_NONCE = new Uint8Array(12);

/** Section 5.2. Its methods give a new state, so a forged answer leaves the handshake as it was. */
class SymmetricState {
  constructor(
    readonly chainingKey: Uint8Array,
    readonly hash: Uint8Array,
    readonly key: Uint8Array = new Uint8Array(),
  ) {}

  /** Section 4.3's HKDF is RFC 5869's with an empty `info`. */
  derive(material: Uint8Array): [Uint8Array, Uint8Array, Uint8Array] {
    const output = hkdf(sha256, material, this.chainingKey, undefined, 3 * KEY_BYTES);
    const part = (index: number): Uint8Array => output.subarray(index * KEY_BYTES, (index + 1) * KEY_BYTES);
    return [part(0), part(1), part(2)];
  }

  mixHash(data: Uint8Array): SymmetricState {
    return new SymmetricState(this.chainingKey, sha256(concatBytes(this.hash, data)), this.key);
  }

  mixKey(material: Uint8Array): SymmetricState {
    const [chainingKey, key] = this.derive(material);
    return new SymmetricState(chainingKey, this.hash, key);
  }

  mixKeyAndHash(material: Uint8Array): SymmetricState {
    const [chainingKey, hashed, key] = this.derive(material);
    return new SymmetricState(chainingKey, this.hash, key).mixHash(hashed);
  }

  /** Section 9.2: with a PSK, an ephemeral key goes into the chaining key too. */
  mixEphemeral(publicKey: Uint8Array): SymmetricState {
    return this.mixHash(publicKey).mixKey(publicKey);
  }

  cipher(): ReturnType<typeof chacha20poly1305> {
    return chacha20poly1305(this.key, FIRST_NONCE, this.hash);
  }
}

export interface NoiseResult {
  payload: Uint8Array;
  hash: Uint8Array;
  /** From `Split()`. */
  keys: [Uint8Array, Uint8Array];
}

export interface NoiseInitiator {
  /** `-> psk, e`, and with a responder's key `es` */
  message: Uint8Array;
  /** Reads `<- e, ee`. Gives `undefined` unless it answers `message` and comes from a holder of the keys. */
  finish(answer: Uint8Array): NoiseResult | undefined;
}

export function initiateNoise(
  psk: Uint8Array,
  prologue: Uint8Array,
  payload: Uint8Array = new Uint8Array(),
  ephemeral: KeyPair = newKeyPair(),
  responderKey?: Uint8Array,
): NoiseInitiator {
  const name = sha256(utf8ToBytes(`Noise_${responderKey ? "NK" : "NN"}psk0_25519_ChaChaPoly_SHA256`));
  const { publicKey } = ephemeral;
  let keyed = new SymmetricState(name, name).mixHash(prologue);
  if (responderKey) keyed = keyed.mixHash(responderKey);
  keyed = keyed.mixKeyAndHash(psk).mixEphemeral(publicKey);
  if (responderKey) keyed = keyed.mixKey(ephemeral.agree(responderKey));
  const sealed = keyed.cipher().encrypt(payload);
  const sent = keyed.mixHash(sealed);

  function finish(answer: Uint8Array): NoiseResult | undefined {
    const [theirKey, theirSealed] = [answer.subarray(0, KEY_BYTES), answer.subarray(KEY_BYTES)];
    try {
      const state = sent.mixEphemeral(theirKey).mixKey(ephemeral.agree(theirKey));
      const opened = state.cipher().decrypt(theirSealed);
      const [first, second] = state.derive(new Uint8Array());
      return { payload: opened, hash: state.mixHash(theirSealed).hash, keys: [first, second] };
    } catch {
      // A short message, a point of low order, or a wrong tag.
      return undefined;
    }
  }

  return { message: concatBytes(publicKey, sealed), finish };
}
