import type { Token } from "../../api/index.ts";
import { requireTopics } from "../auth/rights.ts";
import type { Site } from "../auth/sites.ts";
import type { Parts } from "../parts.ts";
import { checkTopic, Refusal } from "../problem.ts";
import { countDeliveries, isOwnMessage } from "../publish/deliveries.ts";
import { checkEach } from "../publish/encode.ts";
import { outgoingOf } from "../publish/outgoing.ts";
import { RECEIPT_TIMEOUT_MS } from "../publish/publisher.ts";
import type { Handlers } from "./route.ts";

/** As for an id that no message has. */
const NO_DELIVERIES = { matched: 0, delivered: 0, waiting: 0, expired: 0, dropped: 0 };

function requirePublishable(token: Token, site: Site | undefined, topic: string): void {
  checkTopic(topic);
  requireTopics(token, "publish", topic);
  site?.requireAddressed(topic);
}

export function publishHandlers({ publisher, batches, requests, sites, log }: Parts) {
  return {
    async "POST /messages"({ token, body, idempotencyKey: key }) {
      requirePublishable(token, await sites.now(token), body.topic);
      if (key === undefined)
        return { id: await publisher.publish(token.name, body, AbortSignal.timeout(RECEIPT_TIMEOUT_MS)) };
      const [result] = await batches.publish(token, [outgoingOf(token.name, body)], key);
      if (typeof result !== "string") throw result;
      return { id: result };
    },
    async "POST /messages/batch"({ token, body, idempotencyKey: key }) {
      const site = await sites.now(token);
      const messages = await checkEach(body.messages, (message) => {
        requirePublishable(token, site, message.topic);
        return outgoingOf(token.name, message);
      });
      const items = (await batches.publish(token, messages, key)).map((result) =>
        result instanceof Refusal
          ? { refused: { code: result.code, detail: result.message } }
          : { id: result },
      );
      return { items };
    },
    async "POST /requests"({ token, body, signal, confirmToken }) {
      const site = await sites.now(token);
      requirePublishable(token, site, body.topic);
      const reply = await requests.ask(token.name, body, signal);
      await Promise.all([confirmToken(), site?.refresh()]);
      if (!site || site.has(reply.from)) return reply;
      const cause = "the first reply was not from a client of this token's, so it is withheld";
      throw new Refusal(504, "no_reply", `${cause}; any other is in the log, under $replies/#`);
    },
    async "GET /deliveries"({ token, query: { id } }) {
      const [deliveries, site] = await Promise.all([countDeliveries(log, id), sites.now(token)]);
      return !site || (await isOwnMessage(log, site, id)) ? deliveries : NO_DELIVERIES;
    },
  } satisfies Partial<Handlers>;
}
