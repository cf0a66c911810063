import { resolve } from "node:path";
import type { Ciphers } from "./ciphers.ts";
import { type Core, packedCiphers } from "./packed.ts";

type Addon = {
  [Call in "jobs" | "run"]: (arena: Uint8Array, ...rest: Parameters<Core[Call]>) => boolean;
};

/** Loads edgeseal.node. Throws, naming the cause, if it is missing or made for another system. */
export function loadAddonCiphers(path: string): Ciphers {
  const loaded = { exports: {} as Partial<Addon> };
  process.dlopen(loaded, resolve(path));
  const { jobs, run } = loaded.exports;
  if (!jobs || !run) throw new Error(`${path} is not edgeseal's addon`);
  let arena = new Uint8Array(65536);
  return packedCiphers("addon", {
    jobs: (headersSize, slotsSize, opening) => jobs(arena, headersSize, slotsSize, opening),
    run: (prefixSize, bodySize, opening, suite, counter) =>
      run(arena, prefixSize, bodySize, opening, suite, counter),
    arena(size) {
      if (size > arena.length) arena = new Uint8Array(size + (size >>> 2));
      return arena;
    },
  });
}
