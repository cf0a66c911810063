import type { Parts } from "../parts.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function sinkHandlers({ sinks }: Parts) {
  return {
    "GET /sinks": async () => ({ items: await sinks.list(), quarantined: unlessEmpty(sinks.quarantined()) }),
    "PUT /sinks/:name": ({ name, body }) => sinks.put(name, body),
    "DELETE /sinks/:name": ({ name }) => sinks.remove(name),
    "GET /sinks/:name/dead-letters": ({ name, query }) =>
      sinks.deadLetters(name, query.limit ?? 100, query.cursor),
    "POST /sinks/:name/dead-letters/resend": ({ name, body }) => sinks.resendDeadLetters(name, body.ids),
    "POST /sinks/:name/dead-letters/drop": ({ name, body }) => sinks.dropDeadLetters(name, body.ids),
  } satisfies Partial<Handlers>;
}
