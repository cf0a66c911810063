// Makes the worker's checks of size ahead of it, so that a batch with a faulty message is refused whole.
import { EdgesealError } from "../../../edge-client/src/api.ts";
import { encodeBody } from "../../../edge-client/src/message.ts";
import { nextTurn } from "../../../lib/service/turns.ts";
import type { wire } from "../../../proto/ts/wire.ts";
import { Refusal } from "../problem.ts";
import type { Outgoing } from "./outgoing.ts";
import { refusalOf } from "./publisher.ts";

function checkSize(what: string, bytes: number, limit: number | undefined): void {
  if (limit && bytes > limit)
    throw new Refusal(413, "too_large", `${what} ${bytes} bytes, and the limit is ${limit}; send less`);
}

export function encodeWithin(
  limits: wire.Limits | undefined,
  { topic, payload, options }: Outgoing,
): Uint8Array {
  checkSize("the topic is", Buffer.byteLength(topic), limits?.topicBytes);
  // The worker counts an empty header as one byte.
  const metadataBytes = Object.entries(options.headers ?? {}).reduce(
    (bytes, [name, value]) => bytes + Math.max(1, Buffer.byteLength(name) + Buffer.byteLength(value)),
    Buffer.byteLength(options.contentType ?? ""),
  );
  checkSize("the content type and headers are", metadataBytes, limits?.metadataBytes);
  try {
    return encodeBody(topic, payload, options, limits);
  } catch (error) {
    throw error instanceof EdgesealError ? refusalOf(error) : error;
  }
}

/** Like `messages.map(check)`, but a refusal says which message it is about, if there are several. */
export async function checkEach<Message, Result>(
  messages: Message[],
  check: (message: Message) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [index, message] of messages.entries()) {
    await nextTurn();
    try {
      results.push(check(message));
    } catch (error) {
      if (!(error instanceof Refusal) || messages.length === 1) throw error;
      throw new Refusal(error.status, error.code, `messages[${index}]: ${error.message}`);
    }
  }
  return results;
}
