// Batches as JSON, signed as the Standard Webhooks specification says, so that its libraries verify them.
import { createHash, createHmac, randomBytes } from "node:crypto";
import type { Message } from "../../api/index.ts";
import { invalid } from "../problem.ts";
import type { SinkContext, SinkType } from "./destination.ts";

const SECRET_PREFIX = "whsec_";
const TOO_LARGE = 413;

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

async function post(context: SinkContext, messages: Message[]): Promise<void> {
  const { name, settings, signal } = context;
  const body = JSON.stringify({ sink: name, messages });
  const id = `msg_${createHash("sha256").update(body).digest("hex").slice(0, 32)}`;
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", keyOf(settings.secret))
    .update(`${id}.${timestamp}.${body}`)
    .digest("base64");
  const headers = new Headers({
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  });
  const url = new URL(settings.url);
  if (url.username || url.password) {
    const pair = decodeURIComponent(`${url.username}:${url.password}`);
    headers.set("authorization", `Basic ${Buffer.from(pair).toString("base64")}`);
    [url.username, url.password] = ["", ""];
  }
  // A redirect would send plaintext to an address that the operator never named.
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
  await response.body?.cancel();
  if (response.status === TOO_LARGE && messages.length > 1) {
    const half = messages.length >> 1;
    await post(context, messages.slice(0, half));
    await post(context, messages.slice(half));
  } else if (!response.ok) {
    throw new Error(`${url.host} answered ${response.status} ${response.statusText}`);
  }
}

export const webhook: SinkType = {
  protocols: ["http:", "https:"],
  batchMessages: 200,
  probe: "empty",
  connect: async (context) => ({ send: (messages) => post(context, messages).then(() => undefined) }),
};
