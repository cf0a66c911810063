// What `bench wasm` times. This runs unchanged in browsers and in Node.
import sodium from "libsodium-wrappers";
import type { Ciphers } from "../../../native/ts/ciphers.ts";
import { loadWasmCiphers } from "../../../native/ts/wasm.ts";
import { type Suite, suites } from "../../../proto/ts/suites.ts";

export type Bytes = Uint8Array<ArrayBuffer>;

/** A known answer, in hex. */
export type Vector = Record<"suite" | "key" | "nonce" | "ad" | "plaintext" | "sealed", string>;

/** Both calls work on the same messages each time. `open` opens what `seal` last made. */
export interface Task {
  seal(): unknown;
  open(): Uint8Array[] | null | Promise<Uint8Array[]>;
}

export interface Subject {
  name: string;
  prepare(messages: Bytes[]): Task;
}

export const random = (size: number): Bytes => crypto.getRandomValues(new Uint8Array(size));

const ad = random(8);

function checkKnownAnswers(ciphers: Ciphers, suite: Suite, vectors: Vector[]): void {
  const own = vectors.filter((vector) => vector.suite === suite.name);
  const answers = own.map(({ key, nonce, ad, plaintext }) => {
    const { from_hex: bytes } = sodium;
    const job = {
      suite: suite.id,
      key: bytes(key),
      nonce: bytes(nonce),
      ad: bytes(ad),
      input: bytes(plaintext),
    };
    return sodium.to_hex(ciphers.seal([job])[0] as Uint8Array);
  });
  if (own.length === 0 || own.some(({ sealed }, i) => sealed !== answers[i])) {
    throw new Error(`wasm:${suite.name} missed a known answer`);
  }
}

/** Each suite runs in the module that the SDK would load for it. */
async function wasmSubject(suite: Suite, vectors: Vector[]): Promise<Subject> {
  const ciphers = await loadWasmCiphers(suite.name);
  checkKnownAnswers(ciphers, suite, vectors);
  return {
    name: `wasm:${suite.name}`,
    prepare(messages) {
      const run = { suite: suite.id, key: random(suite.keyBytes), ad, firstCounter: 0 };
      const frame = new Uint8Array(messages.reduce((sum, text) => sum + 4 + text.length + suite.tagBytes, 0));
      return {
        seal: () => ciphers.sealRun(run, messages, frame, 0),
        open: () => ciphers.openRun(run, frame),
      };
    },
  };
}

/** The key is imported once, and a batch's promises run together. */
async function webCryptoSubject(): Promise<Subject> {
  const key = await crypto.subtle.importKey("raw", random(16), "AES-GCM", false, ["encrypt", "decrypt"]);
  return {
    name: "peer:webcrypto-aes-gcm",
    prepare(messages) {
      const modes = messages.map(() => ({ name: "AES-GCM", iv: random(12), additionalData: ad }));
      const each = (call: "encrypt" | "decrypt", inputs: BufferSource[]) =>
        Promise.all(modes.map((mode, i) => crypto.subtle[call](mode, key, inputs[i] as BufferSource)));
      let sealed: ArrayBuffer[] = [];
      return {
        async seal() {
          sealed = await each("encrypt", messages);
        },
        open: async () => (await each("decrypt", sealed)).map((text) => new Uint8Array(text)),
      };
    },
  };
}

function sodiumSubject(): Subject {
  const key = random(32);
  return {
    name: "peer:libsodium-chacha20-poly1305",
    prepare(messages) {
      const jobs = messages.map((text) => ({ text, nonce: random(12), sealed: text as Uint8Array }));
      return {
        seal() {
          for (const job of jobs) {
            job.sealed = sodium.crypto_aead_chacha20poly1305_ietf_encrypt(job.text, ad, null, job.nonce, key);
          }
        },
        open: () =>
          jobs.map((job) =>
            sodium.crypto_aead_chacha20poly1305_ietf_decrypt(null, job.sealed, ad, job.nonce, key),
          ),
      };
    },
  };
}

export async function loadSubjects(vectors: Vector[]): Promise<Subject[]> {
  await sodium.ready;
  const ours = await Promise.all(suites.map((suite) => wasmSubject(suite, vectors)));
  return [...ours, await webCryptoSubject(), sodiumSubject()];
}
