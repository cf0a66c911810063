import { randomUUID } from "node:crypto";
import type { Client, Message } from "../../edge-client/src/node.ts";
import { until } from "./system.ts";

/** What a new subscription to `PREFIX/#` is given as retained. Those come first, so a live message marks their end. */
export async function retainedUnder(client: Client, prefix: string): Promise<Message[]> {
  const endTopic = `${prefix}/${randomUUID()}`;
  const retained: Message[] = [];
  let ended = false;
  const subscription = await client.subscribe(`${prefix}/#`, (message) => {
    if (message.retained && !ended) retained.push(message);
    ended ||= message.topic === endTopic;
  });
  await client.publish(endTopic, "end");
  await until(
    () => ended,
    () => `the end of the retained messages, after ${retained.length}`,
  );
  await subscription.unsubscribe();
  return retained;
}

export function clearRetained(client: Client, topic: string): Promise<unknown> {
  return client.publish(topic, new Uint8Array(), { retain: true });
}
