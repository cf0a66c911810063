// A broker that does what a test tells it, for the ways of other brokers that Mosquitto cannot be set to.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import mqttPacket, { type IConnackPacket, type IPublishPacket, type Packet } from "mqtt-packet";
import { onTestFinished } from "vitest";

const MQTT_5 = { protocolVersion: 5 };

export async function startScriptedBroker(allows: IConnackPacket["properties"] = {}) {
  let latest: Socket | undefined;
  const broker = {
    url: "",
    packets: [] as Packet[],
    connackCode: 0,
    sessionPresent: true,
    answersPings: true,
    subackCode: (_filter: string) => 1,
    onPublish: (packet: IPublishPacket): void => broker.acknowledge(packet),
    acknowledge: ({ messageId }: IPublishPacket, reasonCode = 0) =>
      broker.send({ cmd: "puback", messageId, reasonCode }),
    send: (packet: Packet) => void latest?.write(mqttPacket.generate(packet, MQTT_5)),
    /** Silently, unless a reason code is given. */
    hangUp(reasonCode?: number) {
      if (reasonCode !== undefined) broker.send({ cmd: "disconnect", reasonCode });
      latest?.end();
    },
    /** What it has written that the client has left in the socket. */
    unreadBytes: () => latest?.writableLength ?? 0,
    seen: <Command extends Packet["cmd"]>(command: Command) =>
      broker.packets.filter((packet): packet is Extract<Packet, { cmd: Command }> => packet.cmd === command),
  };
  const handle = (packet: Packet): void => {
    broker.packets.push(packet);
    if (packet.cmd === "connect") {
      broker.send({
        cmd: "connack",
        reasonCode: broker.connackCode,
        sessionPresent: broker.sessionPresent,
        properties: allows,
      });
    } else if (packet.cmd === "subscribe") {
      const granted = packet.subscriptions.map(({ topic }) => broker.subackCode(topic));
      broker.send({ cmd: "suback", messageId: packet.messageId, granted });
    } else if (packet.cmd === "unsubscribe") {
      broker.send({ cmd: "unsuback", messageId: packet.messageId, granted: [0] });
    } else if (packet.cmd === "publish") broker.onPublish(packet);
    else if (packet.cmd === "pingreq" && broker.answersPings) broker.send({ cmd: "pingresp" });
  };
  const server = createServer({ noDelay: true }, (socket) => {
    latest = socket;
    const parser = mqttPacket.parser(MQTT_5).on("packet", (packet) => socket.writable && handle(packet));
    socket.on("data", (bytes) => parser.parse(bytes)).on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return Object.assign(broker, { url: `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}` });
}
