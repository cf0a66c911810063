import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "esbuild";

export function fromRoot(...path: string[]): string {
  return join(fileURLToPath(new URL("..", import.meta.url)), ...path);
}

/** Bundles a Node program and its dependencies into build/js/NAME.js. */
export async function bundleProgram(name: string, entry: string, plugins: Plugin[] = []): Promise<void> {
  await build({
    entryPoints: [fromRoot(entry)],
    outfile: fromRoot("build/js", `${name}.js`),
    bundle: true,
    plugins,
    platform: "node",
    format: "esm",
    target: "node20",
    // Optional addons, which ws loads when they are installed.
    external: ["bufferutil", "utf-8-validate"],
    // CommonJS dependencies expect `require`.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
    },
    logLevel: "warning",
  });
}
