import { requireTopics } from "../auth/rights.ts";
import type { Parts } from "../parts.ts";
import { checkTopic } from "../problem.ts";
import { RECEIPT_TIMEOUT_MS } from "../publish/publisher.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Handlers } from "./route.ts";

export function backEndHandlers({ publisher, consumers }: Parts) {
  return {
    async "POST /messages"({ token, body }) {
      checkTopic(body.topic);
      requireTopics(token, "publish", body.topic);
      return { id: await publisher.publish(token.name, body, AbortSignal.timeout(RECEIPT_TIMEOUT_MS)) };
    },
    "GET /deliveries": ({ query }) => publisher.deliveries(query.id),

    "GET /consumers": async ({ token }) => ({
      items: await consumers.list(token),
      quarantined: unlessEmpty(consumers.quarantined(token)),
    }),
    "PUT /consumers/:name": ({ token, name, body }) => consumers.ensure(token, name, body),
    "GET /consumers/:name/messages": ({ token, name, query, signal }) =>
      consumers.read(token, name, query.limit ?? 100, query.waitMs ?? 0, signal),
    "POST /consumers/:name/ack": ({ token, name, body }) => consumers.acknowledge(token, name, body.cursor),
    "DELETE /consumers/:name": ({ token, name }) => consumers.remove(token, name),
  } satisfies Partial<Handlers>;
}
