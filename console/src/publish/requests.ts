import { EdgesealError, type Message as Reply } from "../../../edge-client/src/api.ts";
import type { Message, NewRequest } from "../../api/index.ts";
import { isoTime, payloadJson } from "../../api/message-json.ts";
import { REQUEST_TIMEOUT_MS } from "../../api/messages.ts";
import { quote, Refusal } from "../problem.ts";
import { outgoingOf } from "./outgoing.ts";
import { type Publisher, refusalOf } from "./publisher.ts";

/** One token's share is smaller than the whole, so that its silent devices cannot shut the others out. */
const MOST_WAITING = { forToken: 2000, inAll: 10_000 };
/** A request holds its payload while it waits, so each this many bytes count as one more request. */
const BYTES_PER_REQUEST = 16 * 1024;

function replyJson({ id, from, topic, timeMs, receivedAtMs, payload, contentType, headers }: Reply): Message {
  return {
    ...{ id, from, topic, time: isoTime(timeMs), receivedAt: isoTime(receivedAtMs) },
    ...payloadJson(payload),
    ...(contentType && { contentType }),
    ...(Object.keys(headers).length > 0 && { headers }),
  };
}

/** Asks devices through the console's own client. Each console hears only the replies to its own requests. */
export class Requests {
  readonly #waitingByToken = new Map<string, number>();
  #waiting = 0;

  constructor(
    private readonly publisher: Pick<Publisher, "onlineClient">,
    private readonly mostWaiting = MOST_WAITING,
  ) {}

  async ask(token: string, request: NewRequest, signal: AbortSignal): Promise<Message> {
    const { topic, payload, options } = outgoingOf(token, request);
    const { timeoutMs = REQUEST_TIMEOUT_MS } = request;
    const client = this.publisher.onlineClient();
    this.#requireRoom(token);
    const weight = 1 + Math.floor(payload.length / BYTES_PER_REQUEST);
    this.#count(token, weight);
    try {
      return replyJson(await client.request(topic, payload, { ...options, timeoutMs, signal }));
    } catch (error) {
      if (!(error instanceof EdgesealError)) throw error;
      // The timeout is also the request's time to live, so the worker may be the first to say that it is over.
      if (error.code !== "timeout" && error.code !== "expired") throw refusalOf(error);
      const remedy = "check that a device is online, subscribes to that topic and replies";
      throw new Refusal(504, "no_reply", `no reply to ${quote(topic)} came in ${timeoutMs} ms; ${remedy}`);
    } finally {
      this.#count(token, -weight);
    }
  }

  #requireRoom(token: string): void {
    const own = this.#waitingByToken.get(token) ?? 0;
    if (own < this.mostWaiting.forToken && this.#waiting < this.mostWaiting.inAll) return;
    const cause = `too many ${own < this.mostWaiting.forToken ? "requests" : "of this token's requests"} await replies`;
    throw new Refusal(429, "too_many", `${cause}; this one was not sent, so try again when some have ended`);
  }

  #count(token: string, change: number): void {
    const own = (this.#waitingByToken.get(token) ?? 0) + change;
    if (own > 0) this.#waitingByToken.set(token, own);
    else this.#waitingByToken.delete(token);
    this.#waiting += change;
  }
}
