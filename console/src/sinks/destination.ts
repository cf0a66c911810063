import type { pb } from "../../../proto/ts/server.ts";
import type { Message, NewMessage } from "../../api/index.ts";

export interface SinkContext {
  name: string;
  settings: pb.Sink;
  /** Aborts when this connection is given up. */
  signal: AbortSignal;
  /** Tells the sink that its connection broke between batches. */
  fail(error: Error): void;
  /** Publishes here. Resolves once the message is stored or refused for good. */
  receive(message: NewMessage): Promise<void>;
}

/** Resolves once the destination has taken the whole batch. A batch may be sent again. */
export type Send = (messages: Message[]) => Promise<void>;

export interface SinkType {
  protocols: string[];
  batchMessages: number;
  connect(context: SinkContext): Promise<Send>;
}

/** What a message records as its token when a bridge brought it in. */
export function sinkToken(name: string): string {
  return `sink:${name}`;
}
