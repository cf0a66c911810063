import type { Parts } from "../parts.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function sinkHandlers({ sinks }: Parts) {
  return {
    "GET /sinks": async () => ({ items: await sinks.list(), quarantined: unlessEmpty(sinks.quarantined()) }),
    "PUT /sinks/:name": ({ name, body }) => sinks.put(name, body),
    "DELETE /sinks/:name": ({ name }) => sinks.remove(name),
  } satisfies Partial<Handlers>;
}
