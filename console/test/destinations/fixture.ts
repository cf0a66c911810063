// What a test needs to drive a destination directly, with no log and no follower.
import { randomUUID } from "node:crypto";
import mqtt, { type IPublishPacket } from "mqtt";
import { onTestFinished } from "vitest";
import { pb } from "../../../proto/ts/server.ts";
import type { Message, NewMessage } from "../../api/index.ts";
import { type InboundContext, Rejected } from "../../src/sinks/destination.ts";

export const SERIAL = '{"serial":9007199254740993}';

export const numbers = (count: number, first = 0) =>
  Array.from({ length: count }, (_, index) => first + index);

export function messageOf(text: string | number, fields: Partial<Message> = {}): Message {
  const time = new Date().toISOString();
  return {
    id: randomUUID(),
    from: "meter",
    topic: "t",
    time,
    receivedAt: time,
    text: String(text),
    ...fields,
  };
}

export const numbered = (count: number, first = 0) =>
  numbers(count, first).map((number) => messageOf(number));

/** One connection's context, which is given up when the test ends. Give the `name` of another to be the same sink. */
export function contextOf(settings: pb.Sink.$Properties, fields: Partial<InboundContext> = {}) {
  const connection = new AbortController();
  const received: NewMessage[] = [];
  onTestFinished(() => connection.abort());
  return {
    name: randomUUID(),
    settings: new pb.Sink({ createdAtMs: 1, ...settings }),
    firstPartition: 0,
    signal: connection.signal,
    fail: (error: Error) => connection.abort(error),
    receive: async (message: NewMessage) => void received.push(message),
    ...fields,
    giveUp: () => connection.abort(),
    /** The payloads that were brought in. */
    texts: () => received.map(({ base64 = "" }) => atob(base64)),
  };
}

/** Which way `work` failed, and why. */
export async function verdictOf(work: Promise<unknown>): Promise<string> {
  try {
    await work;
    return "taken";
  } catch (error) {
    return `${error instanceof Rejected ? "never" : "not now"}: ${(error as Error).message}`;
  }
}

/** Another client of the broker, for the length of a test. */
export async function startPeer(url: string, filter?: string, options: mqtt.IClientOptions = {}) {
  const properties = { receiveMaximum: 65_535 };
  const client = await mqtt.connectAsync(url, {
    protocolVersion: 5,
    reconnectPeriod: 0,
    properties,
    ...options,
  });
  onTestFinished(() => client.endAsync(true));
  const heard: IPublishPacket[] = [];
  client.on("error", () => {}).on("message", (_topic, _payload, packet) => heard.push(packet));
  if (filter)
    await client.subscribeAsync(filter, {
      qos: client.serverProperties?.maximumQoS === 0 ? 0 : 1,
      rap: true,
    });
  return {
    client,
    heard,
    texts: () => heard.map(({ payload }) => String(payload)),
    publish: (topic: string, payload: string | number, retain = false) =>
      client.publishAsync(topic, String(payload), { qos: 1, retain }),
  };
}
