// Inlines each WebAssembly module's two builds as a TypeScript module, which any bundler can carry.
import { readFile, writeFile } from "node:fs/promises";
import { fromRoot } from "../setup/esbuild.ts";
import { toText } from "./ts/inlined.ts";

const GENERATED = fromRoot("build/generated/native");

async function inline(module: string, build: string): Promise<string> {
  const file = `${module}-${build}.wasm`;
  const bytes = await readFile(`${GENERATED}/${file}`).catch((cause) => {
    throw new Error(`${file} is missing; build the CMake target edgeseal_wasm first`, { cause });
  });
  return `export const ${build.toUpperCase()}: string = ${JSON.stringify(toText(bytes))};\n`;
}

export async function bundle(): Promise<void> {
  for (const [module, file] of Object.entries({ estate: "wasm-bytes.ts", all: "wasm-all-bytes.ts" })) {
    // In this order what the two have in common falls within gzip's window.
    await writeFile(`${GENERATED}/${file}`, (await inline(module, "plain")) + (await inline(module, "simd")));
  }
}
