import type { Token } from "../../api/index.ts";
import { IDEMPOTENCY_KEY_LENGTH } from "../../api/messages.ts";
import { requireTopics } from "../auth/rights.ts";
import type { Parts } from "../parts.ts";
import { checkTopic, invalid, Refusal } from "../problem.ts";
import { checkEach } from "../publish/encode.ts";
import { outgoingOf } from "../publish/outgoing.ts";
import { RECEIPT_TIMEOUT_MS } from "../publish/publisher.ts";
import { unlessEmpty } from "../store/quarantined.ts";
import type { Call, Handlers } from "./route.ts";

function requirePublishable(token: Token, topic: string): void {
  checkTopic(topic);
  requireTopics(token, "publish", topic);
}

function idempotencyKeyOf({ headers }: Call["request"], inBody: string | undefined): string | undefined {
  const inHeader = headers["idempotency-key"]?.toString();
  if (inHeader === undefined) return inBody;
  if (inHeader === "" || inHeader.length > IDEMPOTENCY_KEY_LENGTH)
    throw invalid(`the header Idempotency-Key must have 1 to ${IDEMPOTENCY_KEY_LENGTH} characters`);
  if (inBody !== undefined && inBody !== inHeader)
    throw invalid('the header Idempotency-Key and "idempotencyKey" differ; give only one');
  return inHeader;
}

export function backEndHandlers({ publisher, batches, requests, consumers }: Parts) {
  return {
    async "POST /messages"({ token, body, request }) {
      requirePublishable(token, body.topic);
      const key = idempotencyKeyOf(request, body.idempotencyKey);
      if (key === undefined)
        return { id: await publisher.publish(token.name, body, AbortSignal.timeout(RECEIPT_TIMEOUT_MS)) };
      const [result] = await batches.publish(token, [outgoingOf(token.name, body)], key);
      if (typeof result !== "string") throw result;
      return { id: result };
    },
    async "POST /messages/batch"({ token, body, request }) {
      const key = idempotencyKeyOf(request, body.idempotencyKey);
      const messages = await checkEach(body.messages, (message) => {
        requirePublishable(token, message.topic);
        return outgoingOf(token.name, message);
      });
      const items = (await batches.publish(token, messages, key)).map((result) =>
        result instanceof Refusal
          ? { refused: { code: result.code, detail: result.message } }
          : { id: result },
      );
      return { items };
    },
    async "POST /requests"({ token, body, signal }) {
      requirePublishable(token, body.topic);
      return requests.ask(token.name, body, signal);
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
