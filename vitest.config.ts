import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These are short, and start no system or browser. `edgeseal test --quick` runs them. */
const UNIT = [
  "{cli,edge-client,edge-client/relay,lib/*,proto}/test/*.test.ts",
  "console/test/{charts,dashboard,forms,publisher,redis-health}.test.ts",
  "console/test/{sink-settings,stats,unknown,archive/clock}.test.ts",
  "gateway/test/{ingress,listen}.test.ts",
  "e2e/{manual/links,slow/planted-bugs}.test.ts",
];

/** What depends on how the gateway moves its bytes. These files run a second time, with `--sockets ws`. */
const GATEWAY_FACING = [
  "gateway/test/{transport,tls}.test.ts",
  "e2e/worker/{connections,limits}.test.ts",
  "e2e/guarantees/held-back.test.ts",
  "e2e/sdk/{protocol-client,link}.test.ts",
];

/** Long files start first and short ones last, so that no core is idle at the end. */
const STARTING_ORDER = [/\/(faults|conformance|cluster|fuzz|mcu|upgrade)\.test\.ts$/, /./];

class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId, project }: TestSpecification): number =>
      project.name === "unit"
        ? STARTING_ORDER.length
        : STARTING_ORDER.findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    exclude: ["**/node_modules/**", "build/**"],
    // Most files spend half their time waiting for real servers, so more of them run than there are cores.
    maxWorkers: Math.min(availableParallelism() * 2, 12),
    // A process runs many files, and so loads and compiles the libraries once.
    isolate: false,
    sequence: { sequencer: LongFilesFirst },
    // Node 20 parses every root certificate at each start if this is set. Tests reach only loopback.
    env: { NODE_EXTRA_CA_CERTS: "" },
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000 } },
    projects: [
      { extends: true, test: { name: "unit", include: UNIT } },
      {
        extends: true,
        test: {
          name: "system",
          include: ["**/*.test.ts"],
          exclude: UNIT,
          // Not `auto`, which would hide an addon that does not load.
          env: { EDGESEAL_SOCKETS: process.platform === "linux" ? "native" : "ws" },
        },
      },
      { extends: true, test: { name: "ws", include: GATEWAY_FACING, env: { EDGESEAL_SOCKETS: "ws" } } },
    ],
  },
});
