import { join } from "node:path";
import { build } from "esbuild";
import { fromRoot } from "../../../setup/esbuild.ts";
import type { ClientUnderTest } from "../client.ts";

export default {
  async prepare(folder) {
    const outfile = join(folder, "driver.mjs");
    await build({
      entryPoints: [fromRoot("e2e/conformance/drivers/typescript.ts")],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      // The SDK as it is packed.
      alias: { "@edgeseal/client": fromRoot("build/sdk/node.js") },
      external: [fromRoot("build/sdk/node.js")],
    });
    return [process.execPath, outfile];
  },
} satisfies ClientUnderTest;
