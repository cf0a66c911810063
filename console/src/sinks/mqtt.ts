import mqtt, {
  type IClientOptions,
  type IClientPublishOptions,
  type IConnackPacket,
  type IPublishPacket,
  type MqttClient,
} from "mqtt";
import { covers } from "../../../proto/ts/topics.ts";
import type { Message, NewMessage } from "../../api/index.ts";
import { payloadBytes } from "../../api/message-json.ts";
import { type InboundContext, type SinkContext, type SinkType, sinkToken } from "./destination.ts";

const SESSION_SECONDS = 7 * 86_400;
const LONGEST_EXPIRY_SECONDS = 2 ** 32 - 1;
/** Mosquitto drops a client that goes deeper. */
const MOST_LEVELS = 200;
const RETAINED_ONLY_WHEN_NEW = 1;

/** Brokers hang up on these characters, so one message with them would stop the bridge for good. */
function escaped(text: string): string {
  return text.replace(/[\p{Control}\p{Noncharacter_Code_Point}]/gu, encodeURIComponent);
}

function brokerTopic(topic: string): string {
  const levels = escaped(topic).split("/");
  return [levels.splice(0, MOST_LEVELS).join("/"), ...levels].join("%2F");
}

/** Gives `undefined` for a message that has expired. */
function publishOptions(message: Message, bridge: string): IClientPublishOptions | undefined {
  const headers = Object.entries(message.headers ?? {}).map((pair) => pair.map(escaped));
  const properties: IClientPublishOptions["properties"] = {
    userProperties: {
      ...Object.fromEntries(headers),
      "edgeseal-id": message.id,
      "edgeseal-from": message.from,
      "edgeseal-bridge": bridge,
    },
  };
  if (message.contentType) properties.contentType = escaped(message.contentType);
  if (message.expiresAt) {
    const seconds = Math.ceil((Date.parse(message.expiresAt) - Date.now()) / 1000);
    if (seconds <= 0) return undefined;
    properties.messageExpiryInterval = Math.min(seconds, LONGEST_EXPIRY_SECONDS);
  }
  return { qos: 1, retain: message.retain ?? false, properties };
}

function toMessage({ topic, payload, retain, properties = {} }: IPublishPacket): NewMessage {
  const headers = Object.entries(properties.userProperties ?? {}).map(([name, value]) => [
    name,
    String(value),
  ]);
  return {
    topic,
    base64: Buffer.from(payload).toString("base64"),
    contentType: properties.contentType,
    headers: Object.fromEntries(headers),
    retain,
    ttlMs: properties.messageExpiryInterval ? properties.messageExpiryInterval * 1000 : undefined,
  };
}

/** Names this bridge to the broker, and marks what it sends so that none of it comes back in. */
function bridgeId({ name, settings }: SinkContext): string {
  return `edgeseal-${name}-${settings.createdAtMs.toString(36)}`;
}

function open({ settings, signal, fail }: SinkContext, options: IClientOptions): MqttClient {
  const url = new URL(settings.url);
  const client = mqtt.connect({
    protocol: url.protocol === "mqtts:" ? "mqtts" : "mqtt",
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port) || undefined,
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
    protocolVersion: 5,
    reconnectPeriod: 0,
    ...options,
  });
  signal.addEventListener("abort", () => client.end(true));
  return client.on("error", fail).on("close", () => fail(new Error(`${url.host} closed the connection`)));
}

function accepted(client: MqttClient): Promise<IConnackPacket> {
  return new Promise((resolve) => client.once("connect", resolve));
}

// On a connection of its own: while senders are held back, what goes out must still get its acknowledgements.
async function bringIn(context: InboundContext): Promise<void> {
  const { inbound } = context.settings;
  const id = bridgeId(context);
  // The broker collects for this session while the console is away.
  const client = open(context, {
    clientId: `${id}-in`,
    clean: false,
    properties: { sessionExpiryInterval: SESSION_SECONDS },
  });
  // The broker is acknowledged only when `done` is called, which is after the receipt.
  client.handleMessage = (packet, done) => {
    const isEcho = packet.properties?.userProperties?.["edgeseal-bridge"] === id;
    if (isEcho || !inbound.some((filter) => covers(filter, packet.topic))) return done();
    context.receive(toMessage(packet)).then(() => done(), context.fail);
  };
  await accepted(client);
  // Not awaited, as the answer queues behind the messages that the broker has collected.
  client.subscribeAsync(inbound, { qos: 1, rap: true, rh: RETAINED_ONLY_WHEN_NEW }).catch(context.fail);
}

export const mqttBridge: SinkType = {
  protocols: ["mqtt:", "mqtts:"],
  batchMessages: 500,
  probe: "none",
  bringIn,
  async connect(context) {
    const id = bridgeId(context);
    const client = open(context, { clientId: `${id}-out` });
    const window = (await accepted(client)).properties?.receiveMaximum ?? Number.POSITIVE_INFINITY;
    const send = async (messages: Message[]): Promise<undefined> => {
      const queue = messages.filter(({ token }) => token !== sinkToken(context.name)).values();
      const drain = async (): Promise<void> => {
        for (const message of queue) {
          const options = publishOptions(message, id);
          if (options) await client.publishAsync(brokerTopic(message.topic), payloadBytes(message), options);
        }
      };
      await Promise.all(Array.from({ length: Math.min(window, messages.length) }, drain));
    };
    return { send };
  },
};
