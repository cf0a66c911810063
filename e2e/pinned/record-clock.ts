// For make.ts: a log whose entries' ids run ahead of their messages' times, because the clock was set back.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { logged } from "../support/evidence.ts";
import { RawClient } from "../support/raw-client.ts";
import { startSystem } from "../support/system.ts";
import { wrongClock } from "../support/wrong-clock.ts";
import { dumpRedis } from "./dump.ts";
import { PARTITIONS } from "./record-server.ts";

export async function recordClockStep() {
  const env = { EDGESEAL_PARTITIONS: `${PARTITIONS}` };
  const system = await startSystem({ flags: ["--archive", "none"], env });
  try {
    const credential = (await system.addCredential("meter")).text;
    const publish = async (text: string) => {
      const meter = await RawClient.connect(credential);
      await meter.publish("sensors/meter/kwh", text);
      await meter.close();
    };
    await publish("before");
    await system.stop();
    await system.start({ env: { ...env, ...(await wrongClock(join(system.dir, "wrong"))) } });
    await publish("after");
    const keyFile = readFileSync(system.folder.masterKey, "utf8");
    return { keyFile, messages: await logged(system, "sensors/#"), redis: await dumpRedis(system.redis()) };
  } finally {
    await system.close();
  }
}
