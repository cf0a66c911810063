import type { Parts } from "../parts.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function devicePageHandlers({ devicePages }: Parts) {
  return {
    "GET /device-pages": async () => ({
      items: await devicePages.list(),
      quarantined: unlessEmpty(devicePages.quarantined()),
    }),
    "PUT /device-pages": ({ token, query, body, ifMatch }) =>
      devicePages.put(token.name, query, body, ifMatch),
    "DELETE /device-pages": ({ token, query, ifMatch }) => devicePages.remove(token.name, query, ifMatch),
  } satisfies Partial<Handlers>;
}
