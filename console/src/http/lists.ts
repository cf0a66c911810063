// A list can run to tens of megabytes, so it is written as JSON a piece at a time, between other requests.
import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import { nextTurn } from "../../../lib/service/turns.ts";

const PIECE_CHARACTERS = 64 * 1024;

type Schema = Record<string, unknown>;

export interface List {
  items: Record<string, unknown>[];
}

/** The schema of one item, if this is the schema of an object with a list of `items`. */
export function itemSchemaOf(response: object | undefined): Schema | undefined {
  return (response as { properties?: { items?: { items?: Schema } } } | undefined)?.properties?.items?.items;
}

/** The reply must have its status, which chooses the schema of the fields around the items. */
export async function sendList(reply: FastifyReply, list: List, itemSchema: Schema): Promise<FastifyReply> {
  const writeItem = reply.compileSerializationSchema(itemSchema);
  const frame = String(reply.serialize({ ...list, items: [] }));
  const itemsAt = frame.indexOf('"items":[]') + '"items":['.length;
  const pieces: Buffer[] = [];
  let text = frame.slice(0, itemsAt);
  for (const [index, item] of list.items.entries()) {
    text += (index > 0 ? "," : "") + writeItem(item);
    if (text.length < PIECE_CHARACTERS) continue;
    pieces.push(Buffer.from(text));
    text = "";
    await nextTurn();
  }
  pieces.push(Buffer.from(text + frame.slice(itemsAt)));
  const bytes = pieces.reduce((sum, { length }) => sum + length, 0);
  return reply
    .type("application/json; charset=utf-8")
    .header("content-length", bytes)
    .send(pieces.length === 1 ? pieces[0] : Readable.from(inTurns(pieces)));
}

/** A fast reader never makes the socket push back, so the writes too must make way. */
async function* inTurns(pieces: Buffer[]): AsyncGenerator<Buffer> {
  for (const piece of pieces) {
    yield piece;
    await nextTurn();
  }
}
