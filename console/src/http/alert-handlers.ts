import type { Parts } from "../parts.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function alertHandlers({ alerts }: Parts) {
  return {
    "GET /alerts": async () => ({
      items: await alerts.list(),
      quarantined: unlessEmpty(alerts.quarantined()),
    }),
    "GET /alerts/open": ({ token, query }) => alerts.open(token, query),
    "PUT /alerts/:name": ({ token, name, body, ifMatch }) => alerts.put(token.name, name, body, ifMatch),
    "DELETE /alerts/:name": ({ token, name, ifMatch }) => alerts.remove(token.name, name, ifMatch),
  } satisfies Partial<Handlers>;
}
