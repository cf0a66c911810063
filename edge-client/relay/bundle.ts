import { bundleProgram } from "../../setup/esbuild.ts";

export async function bundle(): Promise<void> {
  await bundleProgram("relay", "edge-client/relay/main.ts");
}
