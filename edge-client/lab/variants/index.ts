// The comparisons of the two web papers: each method in JavaScript and WebAssembly, looped and unrolled.
import { hexToBytes } from "@noble/hashes/utils.js";
import loopedWasm from "#generated/lab/looped.wasm";
import unrolledWasm from "#generated/lab/unrolled.wasm";
import * as unrolledLea from "./lea.ts" with { loops: "unrolled" };
import * as loopedLea from "./lea.ts";
import * as unrolledPipo from "./pipo.ts" with { loops: "unrolled" };
import * as loopedPipo from "./pipo.ts";

/** Encrypts whole blocks in place, each on its own. */
export type Encrypt = (key: Uint8Array, blocks: Uint8Array) => void;
type Method = keyof typeof loopedLea | keyof typeof loopedPipo;

export interface Variant {
  cipher: string;
  method: string;
  language: "JavaScript" | "WebAssembly";
  loops: "looped" | "unrolled";
  encrypt: Encrypt;
  published: { key: Uint8Array; block: Uint8Array; encrypted: Uint8Array };
}

const LEA_METHODS: [Method, string][] = [
  ["leaStored", "stored schedule"],
  ["leaOnTheFly", "schedule on the fly"],
];
const PIPO_METHODS: [Method, string][] = [
  ["pipoCircuit", "circuit"],
  ["pipoTable", "table"],
];

// The examples of the LEA specification and of PIPO's designers, whose numbers are stored little-endian.
const CIPHERS = [
  {
    cipher: "LEA-128",
    methods: LEA_METHODS,
    key: "0f1e2d3c4b5a69788796a5b4c3d2e1f0",
    block: "101112131415161718191a1b1c1d1e1f",
    encrypted: "9fc84e3528c6c6185532c7a704648bfd",
  },
  {
    cipher: "PIPO-64/128",
    methods: PIPO_METHODS,
    key: "9722152ead201d7ed2289477dd16c46d",
    block: "2600271ef6528509",
    encrypted: "27035dad81296b6b",
  },
  {
    cipher: "PIPO-64/256",
    methods: PIPO_METHODS,
    key: "9722152ead201d7ed2289477dd16c46d3356d1260612a754b56da976a43a9a00",
    block: "2600271ef6528509",
    encrypted: "893852b66fae6d81",
  },
];

type Exports = Record<Method, (key: number, keySize: number, blocks: number, size: number) => void> & {
  memory: WebAssembly.Memory;
  prepare(): void;
};

/** The copies in and out are timed too, as a caller would pay for them. They hold up to 64 KiB. */
async function instantiate(bytes: Uint8Array<ArrayBuffer>): Promise<(method: Method) => Encrypt> {
  const exports = (await WebAssembly.instantiate(bytes)).instance.exports as unknown as Exports;
  exports.prepare();
  const keyAt = exports.memory.buffer.byteLength;
  exports.memory.grow(1);
  const memory = new Uint8Array(exports.memory.buffer);
  return (method) => (key, blocks) => {
    const blocksAt = keyAt + key.length;
    memory.set(key, keyAt);
    memory.set(blocks, blocksAt);
    exports[method](keyAt, key.length, blocksAt, blocks.length);
    blocks.set(memory.subarray(blocksAt, blocksAt + blocks.length));
  };
}

export async function loadVariants(): Promise<Variant[]> {
  const builds: [Variant["language"], Variant["loops"], (method: Method) => Encrypt][] = [
    ["JavaScript", "looped", (method) => ({ ...loopedLea, ...loopedPipo })[method]],
    ["JavaScript", "unrolled", (method) => ({ ...unrolledLea, ...unrolledPipo })[method]],
    ["WebAssembly", "looped", await instantiate(loopedWasm)],
    ["WebAssembly", "unrolled", await instantiate(unrolledWasm)],
  ];
  return CIPHERS.flatMap(({ cipher, methods, key, block, encrypted }) => {
    const published = { key: hexToBytes(key), block: hexToBytes(block), encrypted: hexToBytes(encrypted) };
    return methods.flatMap(([name, method]) =>
      builds.map(([language, loops, find]) => ({
        cipher,
        method,
        language,
        loops,
        encrypt: find(name),
        published,
      })),
    );
  });
}
