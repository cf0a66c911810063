// A message of the REST API, in the SDK's terms.
import { API_TOKEN, type InternalPublishOptions } from "../../../edge-client/src/internal.ts";
import type { NewMessage } from "../../api/index.ts";
import { timeMs } from "../http/times.ts";
import { payloadOf } from "./payload.ts";

export interface Outgoing {
  topic: string;
  payload: Uint8Array;
  options: InternalPublishOptions;
}

export function outgoingOf(token: string, message: NewMessage): Outgoing {
  const [payload, naturalType] = payloadOf(message);
  const { topic, contentType = naturalType, headers, retain, ttlMs, time } = message;
  const options = { contentType, headers, retain, ttlMs, timeMs: timeMs("time", time), [API_TOKEN]: token };
  return { topic, payload, options };
}
