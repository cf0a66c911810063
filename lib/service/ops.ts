import Fastify, { type FastifyInstance } from "fastify";
import type { Registry } from "prom-client";

/** The operator's routes, to be served apart from the public port. `problem` says why the service is not ready. */
export function buildOps(
  registry: Pick<Registry, "contentType" | "metrics">,
  problem: () => string | undefined,
): FastifyInstance {
  const ops = Fastify({ forceCloseConnections: true });
  ops.get("/healthz", async () => "ok\n");
  ops.get("/readyz", async (_request, reply) => {
    const cause = problem();
    return reply.code(cause ? 503 : 200).send(`${cause ?? "ok"}\n`);
  });
  ops.get("/metrics", async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  return ops;
}
