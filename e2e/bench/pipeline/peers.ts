// edgeseal beside Mosquitto and JetStream, one after the other.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { makeCertificate } from "../../support/certificate.ts";
import type { CaseName } from "./cases.ts";
import type { Order } from "./run-subject.ts";
import type { Row } from "./subject.ts";

/** The subjects that run only some cases. */
const ONLY: Partial<Record<Order["subject"], CaseName[]>> = {
  // With a sync for each message it cannot keep up with 5,000 a second.
  "peer:jetstream-fsync": ["latency-p50", "stream"],
  "floor:ws": ["fleet"],
};

/** Tells whether every subject ran to its end. */
export async function runPeers(
  subjects: Order["subject"][],
  wanted: readonly CaseName[],
  seconds: number,
  take: (row: Row) => void,
): Promise<boolean> {
  let whole = true;
  for (const subject of subjects) {
    const cases = wanted.filter((name) => ONLY[subject]?.includes(name) ?? true);
    if (cases.length === 0) continue;
    const dir = mkdtempSync(join(tmpdir(), "edgeseal-bench-"));
    const tls = makeCertificate(dir);
    const child = fork(fileURLToPath(new URL("run-subject.ts", import.meta.url)), {
      // One process plays every client, and would otherwise spend a third of its time collecting garbage.
      execArgv: [...process.execArgv, "--max-semi-space-size=64"],
      env: { ...process.env, NODE_EXTRA_CA_CERTS: tls.certFile },
    });
    child.on("message", take).send({ subject, cases, seconds, dir, tls } satisfies Order);
    const [status] = await once(child, "close");
    whole &&= status === 0;
    rmSync(dir, { recursive: true, force: true });
  }
  return whole;
}
