// A relay, and an MQTT client that sends just the packets that a test gives it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import mqtt, {
  type IConnackPacket,
  type IConnectPacket,
  type IPublishPacket,
  type Packet,
  type QoS,
} from "mqtt-packet";
import { fromRoot } from "../../setup/esbuild.ts";
import { Running, until } from "./system.ts";

export interface Login {
  name: string;
  secret: string;
}

export class RelayProcess extends Running {
  port = 0;

  static async start(gatewayUrl: string, flags: string[] = []): Promise<RelayProcess> {
    const args = [fromRoot("build/js/relay.js"), "--listen", "127.0.0.1:0", "--gateway-url", gatewayUrl];
    return new RelayProcess(spawn(process.execPath, [...args, ...flags])).listening();
  }

  async listening(): Promise<this> {
    await this.waitFor("the relay is listening");
    this.port = this.log.find(({ port }) => port).port;
    return this;
  }

  get log() {
    return this.stderr
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  /** Waits for a line of the log that has all these fields. */
  logged(fields: Record<string, unknown>) {
    const matches = (line: typeof fields) =>
      Object.entries(fields).every(([name, value]) => line[name] === value);
    return until(
      () => this.log.find(matches),
      () => `${JSON.stringify(fields)} in:\n${this.stderr}`,
    );
  }
}

export class Sensor {
  /** What has come and not been taken. */
  readonly inbox: Packet[] = [];
  readonly socket: Socket;
  readonly closed: Promise<unknown>;
  connack: IConnackPacket | undefined;
  #lastId = 0;

  constructor(
    port: number,
    readonly version: 3 | 4 | 5 = 5,
  ) {
    const parser = mqtt
      .parser({ protocolVersion: version })
      .on("packet", (packet) => this.inbox.push(packet));
    this.socket = connect({ port, host: "127.0.0.1", noDelay: true });
    this.socket.on("data", (chunk) => parser.parse(chunk)).on("error", () => {});
    this.closed = new Promise((resolve) => this.socket.once("close", resolve));
  }

  /** The CONNACK's code, in the numbers of the sensor's version. */
  get code(): number | undefined {
    return this.connack?.reasonCode ?? this.connack?.returnCode;
  }

  encode(...packets: object[]): Buffer {
    return Buffer.concat(
      packets.map((packet) => mqtt.generate(packet as Packet, { protocolVersion: this.version })),
    );
  }

  /** In one write. */
  send(...packets: object[]): void {
    this.socket.write(this.encode(...packets));
  }

  connectPacket({ name, secret }: Login, fields: Partial<IConnectPacket> = {}): object {
    const [protocolVersion, protocolId] = [this.version, this.version === 3 ? "MQIsdp" : "MQTT"];
    return {
      cmd: "connect",
      protocolId,
      protocolVersion,
      clientId: "id",
      username: name,
      password: secret,
      ...fields,
    };
  }

  async logIn(login: Login, fields: Partial<IConnectPacket> = {}): Promise<this> {
    this.send(this.connectPacket(login, fields));
    this.connack = await this.next("connack");
    return this;
  }

  /** Takes the oldest packet of this kind. */
  async next<Cmd extends Packet["cmd"]>(cmd: Cmd): Promise<Extract<Packet, { cmd: Cmd }>> {
    const find = () => this.inbox.findIndex((packet) => packet.cmd === cmd);
    while (find() < 0 && !this.socket.closed) {
      const done = new AbortController();
      await Promise.race([once(this.socket, "data", done).catch(() => {}), this.closed]);
      done.abort();
    }
    if (find() < 0) throw new Error(`the relay hung up before ${cmd}, after ${JSON.stringify(this.inbox)}`);
    return this.inbox.splice(find(), 1)[0] as Extract<Packet, { cmd: Cmd }>;
  }

  /** Gives the reason code of the PUBACK, which is 0 in MQTT 3. */
  async publish(
    topic: string,
    payload: string | Buffer,
    fields: Partial<IPublishPacket> = {},
  ): Promise<number> {
    this.send({ cmd: "publish", topic, payload, qos: 1, messageId: ++this.#lastId, ...fields });
    return (await this.next("puback")).reasonCode ?? 0;
  }

  async subscribe(topic: string, qos: QoS = 1, options = {}, properties = {}): Promise<number> {
    const subscriptions = [{ topic, qos, ...options }];
    this.send({ cmd: "subscribe", messageId: ++this.#lastId, subscriptions, properties });
    return (await this.next("suback")).granted[0] as number;
  }

  /** Takes so many messages, acknowledges those at QoS 1, and gives their payloads. */
  async receive(count: number): Promise<string[]> {
    const texts: string[] = [];
    while (texts.length < count) {
      const { payload, qos, messageId } = await this.next("publish");
      if (qos === 1) this.send({ cmd: "puback", messageId, reasonCode: 0 });
      texts.push(payload.toString());
    }
    return texts;
  }

  /** Resolves once the relay has handled all that was sent before. */
  async ping(): Promise<void> {
    this.send({ cmd: "pingreq" });
    await this.next("pingresp");
  }

  async disconnect(fields = {}): Promise<void> {
    this.send({ cmd: "disconnect", ...fields });
    await this.closed;
  }

  /** Ends the connection with no DISCONNECT, and waits until the relay has seen that. */
  async drop(): Promise<void> {
    this.socket.end();
    await this.closed;
  }
}
