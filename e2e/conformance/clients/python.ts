import { fromRoot } from "../../../setup/esbuild.ts";
import { clientPython } from "../../support/python-client.ts";
import type { ClientUnderTest } from "../client.ts";

export default {
  prepare: async () => [clientPython(), "-B", fromRoot("e2e/conformance/drivers/python.py")],
  env: { no_proxy: "127.0.0.1" },
  lacks: { "folder-shared": "a folder serves one process at a time, and a second is refused" },
} satisfies ClientUnderTest;
