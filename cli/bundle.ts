import { bundleProgram } from "../setup/esbuild.ts";

export async function bundle(): Promise<void> {
  await bundleProgram("cli", "cli/src/main.ts");
  await bundleProgram("lan-proxy", "cli/src/lan/main.ts");
  await bundleProgram("compose-init", "cli/src/compose-init.ts");
}
