// Reads requests' bodies. A `json` payload reaches its handler as a JsonText, exactly as it was written.
import type { FastifyInstance, FastifyRequest } from "fastify";
import { nextTurn } from "../../../lib/service/turns.ts";
import { LIMITS } from "../../api/limits.ts";
import { describe, invalid, payloadTooLarge, quote } from "../problem.ts";
import { JsonText } from "../publish/json-text.ts";
import { outlineJson } from "./json-outline.ts";
import { findSyntaxFault } from "./json-syntax.ts";

const DECODED_AT_ONCE_BYTES = 256 * 1024;

/** Leaves out a byte-order mark. */
async function decodeInTurns(bytes: Buffer): Promise<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  try {
    for (let start = 0; start < bytes.length; start += DECODED_AT_ONCE_BYTES) {
      const end = start + DECODED_AT_ONCE_BYTES;
      text += decoder.decode(bytes.subarray(start, end), { stream: end < bytes.length });
      await nextTurn();
    }
  } catch {
    throw invalid("the body is not UTF-8, as JSON must be");
  }
  return text;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`the body is not valid JSON: ${describe(error)}`);
  }
}

async function checkedPayload(written: string): Promise<JsonText> {
  if (written.length > LIMITS.payloadBytes) throw payloadTooLarge();
  const faultAt = await findSyntaxFault(written);
  if (faultAt === undefined) return new JsonText(written.trim());
  const place = faultAt < written.length ? quote(written.slice(faultAt)) : "its end";
  throw invalid(`"json" in the body is not valid JSON, at ${place}`);
}

/** Gives the body with each payload replaced by its index in `payloads`. */
async function cutOutPayloads(text: string): Promise<{ rest: string; payloads: JsonText[] }> {
  const payloads: JsonText[] = [];
  let [rest, done] = ["", 0];
  for (const { start, end } of await outlineJson(text)) {
    rest += text.slice(done, start) + payloads.length;
    payloads.push(await checkedPayload(text.slice(start, end)));
    done = end;
    await nextTurn();
  }
  return { rest: rest + text.slice(done), payloads };
}

function putBackPayloads(body: { json?: unknown; messages?: unknown }, payloads: JsonText[]): void {
  for (const message of [body, ...(Array.isArray(body.messages) ? body.messages : [])]) {
    if (typeof message?.json === "number") message.json = payloads[message.json];
  }
}

async function readJson(_request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  const { rest, payloads } = await cutOutPayloads(await decodeInTurns(bytes));
  const body = parse(rest);
  if (payloads.length > 0) putBackPayloads(body as object, payloads);
  await nextTurn();
  return body;
}

export function addBodyParsers(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("text/csv", { parseAs: "buffer" }, (_request, bytes, done) => done(null, bytes));
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, readJson);
}
