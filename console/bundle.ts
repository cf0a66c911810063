import { copyFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { bundleProgram, fromRoot } from "../setup/esbuild.ts";

async function bundleDashboard(): Promise<void> {
  const outdir = fromRoot("build/dashboard");
  rmSync(outdir, { recursive: true, force: true });
  await build({
    entryPoints: ["main.tsx", "index.html", "icon.svg"].map((file) => fromRoot("console/dashboard", file)),
    outdir,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    // Stated here too, as esbuild ignores a tsconfig.json under node_modules, where the package may be installed.
    jsx: "automatic",
    jsxImportSource: "preact",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    logLevel: "warning",
  });
  copyFileSync(fromRoot("node_modules/@fontsource-variable/inter/LICENSE"), `${outdir}/inter-license.txt`);
}

export async function bundle(): Promise<void> {
  await Promise.all([
    bundleProgram("console", "console/src/main.ts"),
    bundleProgram("followers", "console/src/followers/main.ts"),
    bundleDashboard(),
  ]);
}
