import { isUtf8 } from "node:buffer";
import { messageId } from "../../proto/ts/names.ts";
import type { pb } from "../../proto/ts/server.ts";
import type { Message } from "./messages.ts";

const LAST_TIME_MS = Date.UTC(9999, 11, 31);
const FIRST_TIME_MS = Date.parse("0001-01-01T00:00:00Z");

/** A sender's clock may say anything, and four-digit years are all that other programs read. */
export function isoTime(ms: number): string {
  return new Date(Math.min(Math.max(ms, FIRST_TIME_MS), LAST_TIME_MS)).toISOString();
}

export const optionalTime = (ms: number | undefined): string | undefined =>
  ms === undefined ? undefined : isoTime(ms);

export function payloadJson(payload: Uint8Array): Pick<Message, "text" | "base64"> {
  const bytes = Buffer.from(payload.buffer, payload.byteOffset, payload.length);
  return isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
}

export function payloadBytes({ text, base64 }: Pick<Message, "text" | "base64">): Buffer {
  return text === undefined ? Buffer.from(base64 ?? "", "base64") : Buffer.from(text);
}

export function messageJson(record: pb.Record): Message {
  const content = record.content ?? {};
  const message: Message = {
    id: messageId(record.sender, record.stream, record.number),
    from: record.sender,
    topic: content.topic ?? "",
    time: isoTime(content.capturedAtMs ?? 0),
    receivedAt: isoTime(record.receivedAtMs),
    ...payloadJson(content.payload?.length ? content.payload : new Uint8Array()),
  };
  if (content.contentType) message.contentType = content.contentType;
  if (content.headers?.length) {
    message.headers = Object.fromEntries(content.headers.map(({ name, value }) => [name, value]));
  }
  if (content.retain) message.retain = true;
  if (record.expiresAtMs) message.expiresAt = isoTime(record.expiresAtMs);
  if (record.apiToken) message.token = record.apiToken;
  return message;
}
