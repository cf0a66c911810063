// Runs each part's bundle.ts, or only those of the parts named as arguments.
import { existsSync } from "node:fs";
import { fromRoot } from "./esbuild.ts";

// In dependency order: the console serves what edge-client builds.
const PARTS = ["proto", "native", "edge-client", "edge-client/relay", "gateway", "console", "cli"];

const named = process.argv.slice(2);
for (const part of named.length > 0 ? named : PARTS) {
  const file = fromRoot(part, "bundle.ts");
  if (!existsSync(file)) continue;
  const { bundle }: { bundle: () => Promise<void> } = await import(file);
  await bundle();
}
