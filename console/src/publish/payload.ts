import type { NewMessage } from "../../api/index.ts";
import { LIMITS } from "../../api/limits.ts";
import { invalid, payloadTooLarge } from "../problem.ts";
import { JsonText } from "./json-text.ts";

export function payloadOf({
  text,
  json,
  base64,
}: Pick<NewMessage, "text" | "json" | "base64">): [payload: Uint8Array, contentType: string] {
  if ([text, json, base64].filter((given) => given !== undefined).length !== 1) {
    throw invalid('give exactly one of "text", "json" and "base64"');
  }
  // Before any decoding, which takes time. The worker's own limit is lower, and the SDK checks that.
  if ((text?.length ?? ((base64?.length ?? 0) * 3) / 4) > LIMITS.payloadBytes) throw payloadTooLarge();
  if (text !== undefined) return [Buffer.from(text), "text/plain"];
  if (base64 === undefined)
    return [Buffer.from(json instanceof JsonText ? json.text : JSON.stringify(json)), "application/json"];
  // Node's decoder skips what it does not know, which would alter the payload unnoticed.
  if (!/^[\w+/-]*={0,2}$/.test(base64) || base64.replace(/=+$/, "").length % 4 === 1)
    throw invalid('"base64" is not base64');
  return [Buffer.from(base64, "base64"), "application/octet-stream"];
}
