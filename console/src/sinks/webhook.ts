// Batches as JSON, signed as the Standard Webhooks specification says, so that its libraries verify them.
import { createHash, createHmac, randomBytes } from "node:crypto";
import { STATUS_CODES } from "node:http";
import { unescape as percentDecoded } from "node:querystring";
import type { Message } from "../../api/index.ts";
import { invalid } from "../problem.ts";
import { type Destination, Rejected, type SinkContext, type SinkType } from "./destination.ts";
import { excerpt } from "./excerpt.ts";
import { Headway } from "./headway.ts";
import { type Answer, httpPoster } from "./http-poster.ts";

const SECRET_PREFIX = "whsec_";
const TOO_LARGE = 413;
/** The statuses that blame what a request holds. The others are about the address, the caller or the server. */
const REFUSALS = new Set([400, 409, TOO_LARGE, 415, 422, 451]);
/** After this long a full batch is tried again, in case the receiver's limit has been raised. */
const SIZE_LIMIT_KEPT_MS = 600_000;

function keyOf(secret: string): Buffer {
  return Buffer.from(secret.slice(SECRET_PREFIX.length), "base64");
}

export function newWebhookSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString("base64");
}

export function checkWebhookSecret(secret: string): void {
  if (/^whsec_[A-Za-z0-9+/]+={0,2}$/.test(secret) && keyOf(secret).length >= 24) return;
  throw invalid(
    `a webhook's secret is ${SECRET_PREFIX} and at least 24 bytes in base64; leave it out to have one made`,
  );
}

function signedHeaders(secret: string, body: Buffer): Record<string, string> {
  const id = `msg_${createHash("sha256").update(body).digest("hex").slice(0, 32)}`;
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.`).update(body);
  return {
    "content-type": "application/json",
    "user-agent": "edgeseal",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature.digest("base64")}`,
  };
}

function isSuccess({ status }: Answer): boolean {
  return status >= 200 && status < 300;
}

class Receiver implements Destination {
  readonly #post;
  readonly #headway;
  /** What the last 413 taught: the most bytes of messages to put in one request. */
  #sizeLimit = { bytes: 0, untilMs: 0 };

  constructor(private readonly context: SinkContext) {
    this.#post = httpPoster(context);
    this.#headway = new Headway(context);
  }

  async send(batch: Message[]): Promise<Map<Message, Rejected> | undefined> {
    if (batch.length > 0)
      return this.#headway.resume(batch, (left, onTaken) => this.#sendInParts(left, onTaken));
    await this.#probe();
    return undefined;
  }

  async #sendInParts(messages: Message[], onTaken: (message: Message) => void) {
    const tooLarge = new Map<Message, Rejected>();
    for (let first = 0; first < messages.length; ) {
      const part = this.#fitting(messages.slice(first));
      const body = this.#bodyOf(part);
      const answer = await this.#ask(body);
      if (isSuccess(answer)) {
        for (const message of part) onTaken(message);
      } else if (answer.status !== TOO_LARGE) {
        throw this.#errorOf(answer, part);
      } else if (part.length > 1) {
        this.#sizeLimit = { bytes: body.length / 2, untilMs: Date.now() + SIZE_LIMIT_KEPT_MS };
        continue;
      } else {
        // Only a receiver that takes something has shown that this message's size is at fault.
        await this.#probe();
        for (const message of part)
          tooLarge.set(message, new Rejected(this.#errorOf(answer, part).message, true));
      }
      first += part.length;
    }
    return tooLarge;
  }

  /** As many of the first messages as the receiver is thought to take at once, and at least one. */
  #fitting(messages: Message[]): Message[] {
    if (Date.now() >= this.#sizeLimit.untilMs) return messages;
    let bytes = 0;
    const firstOver = messages.findIndex((message) => {
      bytes += Buffer.byteLength(JSON.stringify(message));
      return bytes > this.#sizeLimit.bytes;
    });
    return firstOver < 0 ? messages : messages.slice(0, Math.max(1, firstOver));
  }

  async #probe(): Promise<void> {
    const answer = await this.#ask(this.#bodyOf([]));
    // A receiver that finds even this too large has said nothing about its limit.
    if (answer.status === TOO_LARGE) this.#sizeLimit.untilMs = 0;
    if (!isSuccess(answer)) throw this.#errorOf(answer, []);
  }

  #bodyOf(messages: Message[]): Buffer {
    return Buffer.from(JSON.stringify({ sink: this.context.name, messages }));
  }

  #ask(body: Buffer): Promise<Answer> {
    return this.#post(signedHeaders(this.context.settings.secret, body), body);
  }

  #errorOf({ status, body }: Answer, sent: Message[]): Error {
    const { url, secret } = this.context.settings;
    const { host, username, password, search } = new URL(url);
    const summary = `${host} answered ${status} ${STATUS_CODES[status] ?? ""}`.trim();
    if (!REFUSALS.has(status)) return new Error(summary);
    const basic = password && Buffer.from(percentDecoded(`${username}:${password}`)).toString("base64");
    const words = excerpt(body, sent, [secret, password, percentDecoded(password), basic, search]);
    return new Rejected(words ? `${summary}: ${words}` : summary);
  }
}

export const webhook: SinkType = {
  protocols: ["http:", "https:"],
  batchMessages: 200,
  probe: "empty",
  connect: async (context) => new Receiver(context),
};
