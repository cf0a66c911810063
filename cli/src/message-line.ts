import type { Message } from "../../console/api/index.ts";
import { printable } from "./output.ts";

/** How `sub`, `read` and `latest` print a message. `by` is the time that the line begins with. */
export function messageLine(
  message: Message,
  json: boolean | undefined,
  by: "received" | "captured" = "received",
): string {
  if (json) return printable(JSON.stringify(message));
  const { from, topic, text, base64 } = message;
  const time = by === "captured" ? message.time : message.receivedAt;
  return printable(`${time}  ${from}  ${topic}  ${text ?? `base64:${base64}`}`);
}
