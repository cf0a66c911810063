// The SDK as users get it. Run from source, it would pay for the loader's naming of every closure.
import type { Connect } from "../../../edge-client/src/api.ts";
import { fromRoot } from "../../../setup/esbuild.ts";

export const { connect }: { connect: Connect } = await import(fromRoot("build/sdk/node.js"));
