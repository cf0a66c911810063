import type { Message } from "../../console/api/index.ts";
import { printable } from "./output.ts";

/** How `sub` and `read` print a message. */
export function messageLine(message: Message, json: boolean | undefined): string {
  if (json) return printable(JSON.stringify(message));
  const { receivedAt, from, topic, text, base64 } = message;
  return printable(`${receivedAt}  ${from}  ${topic}  ${text ?? `base64:${base64}`}`);
}
