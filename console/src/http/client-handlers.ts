import { mayManage } from "../auth/rights.ts";
import { readClientList } from "../clients/client-list.ts";
import type { Parts } from "../parts.ts";
import { invalid } from "../problem.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function clientHandlers({ clients, importer, roles }: Parts) {
  return {
    "GET /clients": ({ token, query }) => clients.list(token, query),
    "POST /clients": ({ token, body }) => clients.add(token, body),
    async "POST /clients/import"({ token, query, body, signal }) {
      if (!(body instanceof Uint8Array))
        throw invalid("send the file's bytes as the body, with Content-Type: text/csv");
      return { items: await importer.run(token, readClientList(body, query), signal) };
    },
    "GET /clients/:name": ({ token, name }) => clients.get(token, name),
    "PATCH /clients/:name": ({ token, name, body }) => clients.change(token, name, body),
    "POST /clients/:name/invite": ({ token, name, body }) => clients.invite(token, name, body.inviteTtlMs),
    "POST /clients/:name/rotate": ({ token, name }) => clients.rotate(token, name),
    "POST /clients/:name/revoke": ({ token, name }) => clients.revoke(token, name),
    "DELETE /clients/:name": ({ token, name }) => clients.forget(token, name),

    "GET /roles": async ({ token }) => ({
      items: (await roles.list()).filter(({ name }) => mayManage(token, name)),
      quarantined: unlessEmpty(roles.quarantined().filter((name) => mayManage(token, name))),
    }),
    "PUT /roles/:name": ({ name, body }) => roles.put(name, body),
    "DELETE /roles/:name": ({ name }) => roles.remove(name),
  } satisfies Partial<Handlers>;
}
