import { setFlagsFromString } from "node:v8";
import { createLogger } from "../../lib/service/log.ts";
import { buildOps } from "../../lib/service/ops.ts";
import { runService } from "../../lib/service/run.ts";
import { readSecretFile } from "../../lib/service/settings.ts";
import { buildApp } from "./app.ts";
import { Metrics } from "./metrics.ts";
import { Relay } from "./relay.ts";
import { parseSettings } from "./settings.ts";
import { Switchboard } from "./switchboard.ts";

// The heap is small beside the buffers that pass through. Left to itself, V8 collects all of it four times a second.
setFlagsFromString("--heap-growing-percent=200");

const settings = parseSettings(process.argv);
const log = createLogger(settings.logLevel);

await runService(log, async () => {
  const { tlsCertFile, tlsKeyFile } = settings;
  const tls =
    tlsCertFile && tlsKeyFile
      ? {
          cert: readSecretFile(tlsCertFile, "the certificate"),
          key: readSecretFile(tlsKeyFile, "the TLS key"),
        }
      : undefined;
  const switchboard = new Switchboard(new Metrics(), settings.maxHandshakes);
  const relay = new Relay(settings, switchboard, log);
  const app = buildApp(switchboard, tls);
  const ops = buildOps(switchboard.metrics.registry, () => relay.problem);
  await app.listen({ host: settings.host, port: settings.port, backlog: settings.maxHandshakes });
  await ops.listen({ host: settings.opsHost, port: settings.opsPort });

  const timers = [
    setInterval(() => relay.mend(), 100),
    setInterval(() => {
      switchboard.tick();
      void relay.report();
    }, 1000),
  ];
  return async () => {
    for (const timer of timers) clearInterval(timer);
    await Promise.all([app.close(), switchboard.closeAll()]);
    await Promise.all([relay.close(), ops.close()]);
  };
});
