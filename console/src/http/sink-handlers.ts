import type { Parts } from "../parts.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function sinkHandlers({ sinks }: Parts) {
  return {
    "GET /sinks": async () => ({ items: await sinks.list(), quarantined: unlessEmpty(sinks.quarantined()) }),
    "PUT /sinks/:name": ({ token, name, body, ifMatch }) => sinks.put(token.name, name, body, ifMatch),
    "DELETE /sinks/:name": ({ token, name, ifMatch }) => sinks.remove(token.name, name, ifMatch),
    "GET /sinks/:name/dead-letters": ({ name, query }) =>
      sinks.deadLetters(name, query.limit ?? 100, query.cursor),
    "POST /sinks/:name/dead-letters/resend": ({ token, name, body }) =>
      sinks.resendDeadLetters(token.name, name, body.ids),
    "POST /sinks/:name/dead-letters/drop": ({ token, name, body }) =>
      sinks.dropDeadLetters(token.name, name, body.ids),
  } satisfies Partial<Handlers>;
}
