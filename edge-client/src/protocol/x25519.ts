// X25519 for one handshake: OpenSSL's in Node, and noble's elsewhere, since plain http has no WebCrypto.
import { pow } from "@noble/curves/abstract/modular.js";
import { montgomery } from "@noble/curves/abstract/montgomery.js";

export interface KeyPair {
  publicKey: Uint8Array;
  /** Throws if their key is malformed or of low order. */
  agree(theirKey: Uint8Array): Uint8Array;
}

// RFC 7748, section 5. noble's ready-made x25519 would bring the whole Edwards curve into the bundle.
const P = 2n ** 255n - 19n;
const curve = montgomery({
  P,
  type: "x25519",
  powPminus2: (x) => pow(x, P - 2n, P),
  adjustScalarBytes(bytes) {
    const scalar = Uint8Array.from(bytes);
    scalar[0] = (scalar[0] ?? 0) & 248;
    scalar[31] = ((scalar[31] ?? 0) & 127) | 64;
    return scalar;
  },
});

export function portableKeyPair(secretKey: Uint8Array = curve.utils.randomSecretKey()): KeyPair {
  return {
    publicKey: curve.getPublicKey(secretKey),
    agree: (theirKey) => curve.getSharedSecret(secretKey, theirKey),
  };
}

export function newKeyPair(): KeyPair {
  const node = globalThis.process?.getBuiltinModule?.("node:crypto");
  if (!node) return portableKeyPair();
  // Encoded here, because exporting a freshly generated KeyObject can deadlock Node's garbage collector.
  const encoding = { publicKeyEncoding: { format: "jwk" }, privateKeyEncoding: { format: "jwk" } };
  const pair = node.generateKeyPairSync("x25519", encoding) as unknown as { privateKey: { x: string } };
  const privateKey = node.createPrivateKey({ format: "jwk", key: pair.privateKey });
  return {
    publicKey: Buffer.from(pair.privateKey.x, "base64url"),
    agree(theirKey) {
      const key = { kty: "OKP", crv: "X25519", x: Buffer.from(theirKey).toString("base64url") };
      return node.diffieHellman({ privateKey, publicKey: node.createPublicKey({ format: "jwk", key }) });
    },
  };
}
