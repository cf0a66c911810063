// The followers, as a thread of the console or as a process of their own.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { createLogger, type Logger } from "../../../lib/service/log.ts";
import { runService } from "../../../lib/service/run.ts";
import { vaultOf } from "../../../lib/store/key-file.ts";
import { describe } from "../problem.ts";
import { type FollowerSettings, readFollowerSettings } from "../settings.ts";
import { startFollowers } from "./parts.ts";
import type { ThreadRequest } from "./thread.ts";

function start(settings: FollowerSettings, log: Logger): ReturnType<typeof startFollowers> {
  const vault = vaultOf(settings.masterKeyFile);
  const followers = startFollowers(settings, settings.innerGatewayUrl, vault, log);
  followers.failure.catch((error) => {
    log.error(describe(error));
    process.exit(1);
  });
  return followers;
}

function runAsThread(port: MessagePort, settings: FollowerSettings): void {
  const followers = start(settings, createLogger(settings.logLevel));
  port.on("message", async (request: ThreadRequest) => {
    if (request === "metrics") return port.postMessage(await followers.registry.getMetricsAsJSON());
    await followers.close();
    process.exit(0);
  });
}

function runAsProcess(settings: FollowerSettings): Promise<void> {
  const log = createLogger(settings.logLevel);
  return runService(log, async () => {
    // Loaded here, since a thread serves no routes and so can start without Fastify.
    const { buildOps } = await import("../../../lib/service/ops.ts");
    const followers = start(settings, log);
    const ops = buildOps(followers.registry, followers.problem);
    const opsAddress = await ops.listen({ host: settings.opsHost, port: settings.opsPort });
    log.info({ opsAddress }, "the followers are running");
    return async () => {
      await Promise.all([ops.close(), followers.close()]);
    };
  });
}

if (parentPort) runAsThread(parentPort, workerData);
else await runAsProcess(readFollowerSettings());
