import assert from "node:assert/strict";
import type { Socket } from "node:net";
import mqtt, { type IClientOptions, type MqttClient } from "mqtt";
import { startMosquitto } from "../../../console/test/destinations.ts";
import { type System, until } from "../../support/system.ts";
import { addSink, assertArrived, type Prepared, reading, readLog, report } from "./bench.ts";

function open(url: string, options: IClientOptions = {}): MqttClient {
  return mqtt.connect(url, { protocolVersion: 5, reconnectPeriod: 0, ...options });
}

/** With Nagle's algorithm off, and as many unacknowledged as the broker allows. */
async function publishAll<Item>(
  url: string,
  items: Item[],
  publish: (client: MqttClient, item: Item) => Promise<unknown>,
) {
  const client = open(url);
  (client.stream as Socket).setNoDelay();
  const { properties } = await new Promise<mqtt.IConnackPacket>((resolve, reject) =>
    client.once("connect", resolve).once("error", reject),
  );
  const queue = items.values();
  const drain = async (): Promise<void> => {
    for (const item of queue) await publish(client, item);
  };
  await Promise.all(Array.from({ length: properties?.receiveMaximum ?? 1000 }, drain));
  await client.endAsync();
}

/** The subscriber that checks the messages is away while they are timed, so that it sets no pace. */
export async function benchMqttOut(system: System, { filter, messages, lasts }: Prepared): Promise<void> {
  const measure = async (subject: string, send: (url: string) => Promise<(() => unknown) | undefined>) => {
    const { url, close } = await startMosquitto({
      persistence: false,
      settings: [`max_queued_messages ${2 * messages.length}`],
    });
    const session = {
      clientId: "checker",
      clean: false,
      properties: { sessionExpiryInterval: 600, receiveMaximum: 500 },
    };
    const [absent, watcher] = [open(url, session), open(url)];
    try {
      await absent.subscribeAsync(filter, { qos: 1 });
      await absent.endAsync();
      let finished = 0;
      await watcher.on("message", () => finished++).subscribeAsync("+/+/last");
      const run = () => Promise.all([send(url), until(() => finished >= lasts.length, "the last messages")]);
      await report({ case: "mqtt-out", subject }, messages.length, run, async ([finish]) => {
        await finish?.();
        const ids: string[] = [];
        const checker = open(url, session).on("message", (_topic, _payload, { properties }) =>
          ids.push(String(properties?.userProperties?.["edgeseal-id"])),
        );
        await until(() => ids.length >= messages.length, "what the broker collected").finally(() =>
          checker.end(true),
        );
        assertArrived(ids, messages);
      });
    } finally {
      watcher.end(true);
      await close();
    }
  };

  await measure("edgeseal", (url) => addSink(system, { type: "mqtt", url, filter }));
  await measure("peer:mqtt.js", async (url) => {
    await publishAll(url, messages, (client, { id, from, topic, text = "", contentType }) => {
      const userProperties = {
        "edgeseal-id": id,
        "edgeseal-from": from,
        "edgeseal-bridge": "edgeseal-bench-00000000",
      };
      return client.publishAsync(topic, text, { qos: 1, properties: { contentType, userProperties } });
    });
  });
}

/** One burst through a Mosquitto with its default limits, from the first publish until the last is in the log. */
export async function benchMqttIn(system: System, count: number): Promise<void> {
  const { url, close } = await startMosquitto({ persistence: false });
  const texts = Array.from({ length: count }, (_, number) => reading(number));
  const isNewest = (text?: string) => async () =>
    (await system.api.call("GET /messages", { query: { order: "newest", limit: 1, from: "$console" } }))
      .items[0]?.text === text;
  try {
    await publishAll(url, ["ready"], (client, text) =>
      client.publishAsync("in/ready", text, { qos: 1, retain: true }),
    );
    const remove = await addSink(system, {
      type: "mqtt",
      url,
      filter: "none",
      start: "now",
      inbound: ["in/#"],
    });
    await until(isNewest("ready"), "the bridge to subscribe");
    const run = async (): Promise<void> => {
      await publishAll(url, texts, (client, text) => client.publishAsync("in/climate", text, { qos: 1 }));
      await until(isNewest(texts.at(-1)), "the last message");
    };
    await report({ case: "mqtt-in", subject: "edgeseal" }, count, run, async () => {
      await remove();
      assert.deepEqual(
        (await readLog(system, "in/climate")).map(({ text }) => text),
        texts,
      );
    });
  } finally {
    await close();
  }
}
