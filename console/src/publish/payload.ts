import type { NewMessage } from "../../api/index.ts";
import { invalid } from "../problem.ts";

export function payloadOf({
  text,
  json,
  base64,
}: Pick<NewMessage, "text" | "json" | "base64">): [payload: Uint8Array, contentType: string] {
  if ([text, json, base64].filter((given) => given !== undefined).length !== 1) {
    throw invalid('give exactly one of "text", "json" and "base64"');
  }
  if (text !== undefined) return [Buffer.from(text), "text/plain"];
  if (base64 === undefined) return [Buffer.from(JSON.stringify(json)), "application/json"];
  // Node's decoder skips what it does not know, which would alter the payload unnoticed.
  if (!/^[\w+/-]*={0,2}$/.test(base64) || base64.replace(/=+$/, "").length % 4 === 1)
    throw invalid('"base64" is not base64');
  return [Buffer.from(base64, "base64"), "application/octet-stream"];
}
