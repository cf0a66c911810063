import { join } from "node:path";
import { build } from "esbuild";
import { fromRoot } from "../../../setup/esbuild.ts";
import type { ClientUnderTest } from "../client.ts";

export default {
  async prepare(folder) {
    const outfile = join(folder, "driver.cjs");
    const entryPoints = [fromRoot("e2e/conformance/drivers/relay.ts")];
    await build({ entryPoints, outfile, bundle: true, platform: "node" });
    return [process.execPath, outfile, fromRoot("build/js/relay.js")];
  },
  lacks: {
    invite: "an MQTT sensor logs in with a name and a fixed secret",
    group: "an MQTT sensor logs in with a name and a fixed secret",
    ids: "MQTT has no place for a message's id",
    metadata: "MQTT has no place for the sender or the capture time",
    codes: "MQTT has reason codes of its own",
    events: "MQTT tells a sensor nothing of the uplink",
    request: "an MQTT sensor can answer requests, but not make them",
    forbidden: "with a buffer, the PUBACK comes before the worker's verdict",
  },
} satisfies ClientUnderTest;
