// A subscriber at the MQTT broker, whose session outlives the broker's restarts.
import { connectAsync, type MqttClient } from "mqtt";
import type { Witness } from "../checker.ts";
import { sight, topicOf } from "../payload.ts";

export const BROKER_SETTINGS = [
  // By default Mosquitto discards what exceeds 1,000 waiting messages, which would pass for a loss by the sink.
  "max_queued_messages 0",
  // With the default of 20 for each round trip, a sink on a busy machine is slow to clear a backlog.
  "max_inflight_messages 500",
  "set_tcp_nodelay true",
];

export async function subscribeAtBroker(url: string, witness: Witness): Promise<MqttClient> {
  const client = await connectAsync(url, {
    protocolVersion: 5,
    clientId: "witness",
    clean: false,
    reconnectPeriod: 100,
    properties: { sessionExpiryInterval: 3600, receiveMaximum: 1000 },
  });
  // It connects again by itself.
  client.on("error", () => {});
  client.on("message", (topic, payload, { properties }) =>
    witness.see(sight(String(properties?.userProperties?.["edgeseal-from"]), topic, payload.toString())),
  );
  await client.subscribeAsync(topicOf("+"), { qos: 1 });
  return client;
}
