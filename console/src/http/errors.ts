import type { FastifyError, FastifyReply } from "fastify";
import { UnconfirmedWrite } from "../../../lib/service/redis-writer.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { describe, invalid, quote, Refusal } from "../problem.ts";
import { quarantinedRefusal } from "../store/quarantined.ts";
import type { Store } from "../store/store.ts";

const REDIS_BUSY = /^(LOADING|BUSY|MISCONF|READONLY|NOREPLICAS|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|MOVED|ASK) /;
/** How Node and ioredis say that one connection has failed, while the link as a whole may be up. */
const NODE_DOWN =
  /^(connect E|Command timed out|Connection is closed|Stream isn't writeable|Too many Cluster redirections|Reached the max retries)/;

function schemaRefusal({ validation = [], validationContext }: FastifyError): Refusal {
  const [fault] = validation;
  const params = (fault?.params ?? {}) as { additionalProperty?: string; allowedValues?: string[] };
  const where = validationContext === "querystring" ? "the query" : "the body";
  const subject = fault?.instancePath ? `${quote(fault.instancePath.slice(1))} in ${where}` : where;
  if (params.additionalProperty)
    return invalid(`${subject} has the unknown field ${quote(params.additionalProperty)}`);
  if (params.allowedValues) return invalid(`${subject} must be one of: ${params.allowedValues.join(", ")}`);
  return invalid(`${subject} ${fault?.message}`);
}

export function toRefusal(error: unknown, store: Store): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof QuarantinedValue) return quarantinedRefusal(error);
  const { validation, statusCode = 500, name } = error as FastifyError;
  const message = describe(error);
  if (validation) return schemaRefusal(error as FastifyError);
  if (statusCode === 413) return new Refusal(413, "too_large", "the request's body is too large");
  if (statusCode === 415)
    return new Refusal(415, "invalid", "send JSON as application/json, and an import as text/csv");
  if (statusCode < 500) return new Refusal(statusCode, "invalid", message);
  if (name === "AbortError") return new Refusal(503, "unavailable", "the request was given up");
  if (message.startsWith("OOM"))
    return new Refusal(503, "store_full", "Redis is out of memory; raise its maxmemory");
  if (error instanceof UnconfirmedWrite)
    return new Refusal(503, "unavailable", `${message}, so it may not hold; check it, and make it again`);
  const passing = REDIS_BUSY.test(message) || NODE_DOWN.test(message);
  const cause = store.problem() ?? (passing ? `Redis is not ready (${message})` : undefined);
  if (cause) return new Refusal(503, "unavailable", `${cause}; try again shortly`);
  store.log.error(`a request failed: ${(error as Error).stack}`);
  return new Refusal(500, "internal", "the console failed; its log has the cause");
}

export function sendRefusal(reply: FastifyReply, refusal: Refusal): FastifyReply {
  if (refusal.status === 401) reply.header("www-authenticate", "Bearer");
  if (refusal.status === 503) reply.header("retry-after", 1);
  return reply
    .code(refusal.status)
    .type("application/problem+json")
    .send(JSON.stringify(refusal.toProblem()));
}
