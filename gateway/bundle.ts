import { bundleProgram } from "../setup/esbuild.ts";

export async function bundle(): Promise<void> {
  await bundleProgram("gateway", "gateway/src/main.ts");
}
