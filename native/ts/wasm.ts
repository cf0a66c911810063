import * as estate from "#generated/native/wasm-bytes.ts";
import { DEFAULT_SUITE, suiteByName } from "../../proto/ts/suites.ts";
import type { Ciphers } from "./ciphers.ts";
import { fromText } from "./inlined.ts";
import { type Core, packedCiphers } from "./packed.ts";

interface Exports extends Pick<Core, "jobs" | "run"> {
  memory: WebAssembly.Memory;
  arena(): number;
  _initialize(): void;
}

const PAGE_BYTES = 65536;

/**
 * Ciphers that have the named suite: the three inlined ESTATE suites, or else all suites, which a
 * bundler keeps in a file of their own. A runtime without SIMD gets the plain build.
 */
export async function loadWasmCiphers(suiteName: string = DEFAULT_SUITE): Promise<Ciphers> {
  const { PLAIN, SIMD } =
    suiteByName(suiteName)?.family === "estate"
      ? estate
      : await import("#generated/native/wasm-all-bytes.ts");
  const simd = fromText(SIMD);
  const { instance } = await WebAssembly.instantiate(WebAssembly.validate(simd) ? simd : fromText(PLAIN), {});
  const { memory, arena: arenaStart, jobs, run, _initialize } = instance.exports as unknown as Exports;
  _initialize();
  let arena = new Uint8Array(memory.buffer, arenaStart());
  return packedCiphers("wasm", {
    jobs,
    run,
    arena(size) {
      if (size > arena.length) {
        memory.grow(Math.ceil((size - arena.length) / PAGE_BYTES));
        arena = new Uint8Array(memory.buffer, arenaStart());
      }
      return arena;
    },
  });
}
