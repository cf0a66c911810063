import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import type { FastifyInstance } from "fastify";
import { AggregatorRegistry } from "prom-client";
import { createLogger } from "../../lib/service/log.ts";
import { buildOps } from "../../lib/service/ops.ts";
import { runService } from "../../lib/service/run.ts";
import { readSecretFile } from "../../lib/service/settings.ts";
import { vaultOf } from "../../lib/store/key-file.ts";
import { FollowerThread } from "./followers/thread.ts";
import { buildApp } from "./http/app.ts";
import { createParts } from "./parts.ts";
import { describe } from "./problem.ts";
import { publicUrl, readSettings } from "./settings.ts";

const settings = readSettings();
const log = createLogger(settings.logLevel);

await runService(log, async () => {
  const vault = vaultOf(settings.masterKeyFile);
  const adminToken = readSecretFile(settings.adminTokenFile, "the admin token");
  const addresses = {
    gateway: settings.gatewayUrl,
    // Port 0 is known only once the console listens.
    get devicePage() {
      const { port } = app.server.address() as AddressInfo;
      return settings.devicePageUrl ?? `${publicUrl({ ...settings, port })}/device/`;
    },
  };
  const parts = createParts(settings, addresses, vault, adminToken, log);
  parts.failure.catch((error) => {
    log.error(describe(error));
    process.exit(1);
  });
  const app: FastifyInstance = await buildApp(parts, {
    buildFolder: fileURLToPath(new URL("..", import.meta.url)),
    https: publicUrl(settings).startsWith("https:"),
    trustProxy: settings.trustProxy,
  });
  const innerGatewayUrl = settings.innerGatewayUrl ?? settings.gatewayUrl;
  const followers =
    settings.followers === "thread"
      ? new FollowerThread(new URL("followers.js", import.meta.url), { ...settings, innerGatewayUrl }, log)
      : undefined;
  const { registry } = parts.store.metrics;
  const metrics = async (): Promise<string> =>
    AggregatorRegistry.aggregate([
      await registry.getMetricsAsJSON(),
      (await followers?.metrics()) ?? [],
    ]).metrics();
  const ops = buildOps({ contentType: registry.contentType, metrics }, parts.problem);
  const address = await app.listen({ host: settings.host, port: settings.port });
  const opsAddress = await ops.listen({ host: settings.opsHost, port: settings.opsPort });
  log.info({ address, opsAddress }, "the console is listening");
  return async () => {
    await Promise.all([app.close(), ops.close(), followers?.close()]);
    await parts.close();
  };
});
