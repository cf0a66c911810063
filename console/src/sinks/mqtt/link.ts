// One MQTT 5 connection, on MQTT.js's packet codec. MQTT.js's client will not do: it reads no further packet, not
// even a PINGRESP, until a message is acknowledged, and the bridge must have thousands unacknowledged at once.
import net from "node:net";
import tls from "node:tls";
import { ReasonCodes } from "mqtt/lib/handlers/ack";
import mqttPacket, {
  type IConnackPacket,
  type IConnectPacket,
  type IPubackPacket,
  type IPublishPacket,
  type ISubackPacket,
  type ISubscribePacket,
  type IUnsubackPacket,
  type IUnsubscribePacket,
  type Packet,
} from "mqtt-packet";
// @ts-expect-error: the package has no types for this file
import codecTables from "mqtt-packet/constants.js";
import { describe } from "../../problem.ts";
import type { SinkContext } from "../destination.ts";
import { excerpt } from "../excerpt.ts";
import { closedText, explainTls, isReset, tlsOptions } from "../tls.ts";
import { isAwsIot } from "./aws-iot.ts";
import { connects } from "./pacing.ts";

const MQTT_5 = { protocolVersion: 5 } as const;
const KEEP_ALIVE_SECONDS = 60;
/** Bounds the pings after a batch, for a broker whose answers trickle in one by one. */
const MOST_NUDGES = 8;
const LAST_PACKET_ID = 65_535;
export const SESSION_SECONDS = 7 * 86_400;
/** Reason codes from this one up are failures. */
export const FIRST_FAILURE = 0x80;
export const PACKET_TOO_LARGE = 0x95;

// Mosquitto answers a payload over its `message_size_limit` with this code in a PUBACK, where MQTT does not list
// it. The codec would take that for a broken stream.
codecTables.MQTT5_PUBACK_PUBREC_CODES[PACKET_TOO_LARGE] = "Packet too large";

export function reasonText(code: number): string {
  const name = (ReasonCodes as Record<number, string>)[code] || "reason";
  return `${name} (0x${code.toString(16).padStart(2, "0")})`;
}

/** The broker ended the connection, with the code of its DISCONNECT if it sent one. */
export class HungUp extends Error {
  constructor(
    message: string,
    readonly reasonCode?: number,
  ) {
    super(message);
  }
}

/** A packet that was not sent, because the broker has said that it takes none so large. */
export class Oversized extends Error {}

type Request = IPublishPacket | ISubscribePacket | IUnsubscribePacket;
type Acknowledgement = IPubackPacket | ISubackPacket | IUnsubackPacket;
type Session = Pick<IConnectPacket, "clientId" | "clean" | "properties">;

interface Waiter<Value> {
  resolve(value: Value): void;
  reject(error: Error): void;
}

interface Listeners {
  /** May be called before `connect` resolves, with what the broker had collected. */
  onPublish?(packet: IPublishPacket): void;
  /** Called once, if a link that was connected ends for any reason but `close`. */
  onBroken(error: Error): void;
}

function dial({ settings }: SinkContext, url: URL): net.Socket {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (url.protocol !== "mqtts:") return net.connect({ host, port: Number(url.port) || 1883 });
  const servername = net.isIP(host) ? undefined : host;
  return tls.connect({ host, port: Number(url.port) || 8883, servername, ...tlsOptions(settings) });
}

export class Link {
  readonly host: string;
  readonly isAwsIot: boolean;
  /** What the broker's CONNACK allows. */
  allows: NonNullable<IConnackPacket["properties"]> = {};
  sessionPresent = false;
  /** Why the link ended, once it has. */
  ended: Error | undefined;
  readonly #url: URL;
  readonly #socket: net.Socket;
  readonly #requests = new Map<number, Waiter<Acknowledgement>>();
  readonly #pings: Waiter<void>[] = [];
  #connecting: Waiter<void> | undefined;
  #nextPing: Promise<void> | undefined;
  #unsent: Buffer[] = [];
  #lastPacketId = 0;
  #keepAlive: NodeJS.Timeout | undefined;
  #silentPings = 0;
  #wroteSinceRead = true;
  #nudgesLeft = 0;

  constructor(
    private readonly context: SinkContext,
    private readonly listeners: Listeners,
  ) {
    context.signal.throwIfAborted();
    this.#url = new URL(context.settings.url);
    this.host = this.#url.host;
    this.isAwsIot = isAwsIot(context.settings.url);
    const parser = mqttPacket.parser(MQTT_5);
    parser.on("packet", (packet) => this.ended || this.#handle(packet));
    parser.on("error", (error) =>
      this.#break(new HungUp(`${this.host} broke MQTT 5's rules: ${error.message}`)),
    );
    this.#socket = dial(context, this.#url)
      .setNoDelay()
      .on("data", (bytes: Buffer) => {
        this.#silentPings = 0;
        this.#wroteSinceRead = false;
        try {
          parser.parse(bytes);
        } catch (error) {
          // The codec throws on some malformed packets, where it reports others.
          parser.emit("error", error);
        }
        if (this.#requests.size > 0) setImmediate(() => this.#nudge());
      })
      .on("error", (error: NodeJS.ErrnoException) => {
        this.#break(isReset(error) ? this.#closedByBroker() : new Error(describe(explainTls(error))));
      })
      .on("close", () => this.#break(this.#closedByBroker()));
    context.signal.addEventListener("abort", this.close);
  }

  connect(session: Session): Promise<void> {
    const { username, password } = this.#url;
    return new Promise((resolve, reject) => {
      this.#connecting = { resolve, reject };
      const packet: IConnectPacket = {
        cmd: "connect",
        ...MQTT_5,
        ...session,
        keepalive: KEEP_ALIVE_SECONDS,
        username: username || password ? decodeURIComponent(username) : undefined,
        password: password ? Buffer.from(decodeURIComponent(password)) : undefined,
      };
      if (this.isAwsIot)
        connects
          .turn(session.clientId)
          .then(() => this.write(packet))
          .catch(reject);
      else this.write(packet);
    });
  }

  /** Packets that are written in one turn of the event loop share a system call. */
  write(packet: Packet): void {
    if (this.ended) return;
    const bytes = mqttPacket.generate(packet, MQTT_5);
    const { maximumPacketSize = Number.POSITIVE_INFINITY } = this.allows;
    if (bytes.length > maximumPacketSize) {
      throw new Oversized(
        `${this.host} takes packets of up to ${maximumPacketSize} bytes, not ${bytes.length}`,
      );
    }
    this.#wroteSinceRead = true;
    if (this.#unsent.push(bytes) === 1) process.nextTick(() => this.#flush());
  }

  /** Gives the packet an id, and resolves with the broker's acknowledgement of it. */
  request(packet: IPublishPacket): Promise<IPubackPacket>;
  request(packet: ISubscribePacket): Promise<ISubackPacket>;
  request(packet: IUnsubscribePacket): Promise<IUnsubackPacket>;
  request(packet: Request): Promise<Acknowledgement> {
    return new Promise((resolve, reject) => {
      if (this.ended) throw this.ended;
      do this.#lastPacketId = (this.#lastPacketId % LAST_PACKET_ID) + 1;
      while (this.#requests.has(this.#lastPacketId));
      packet.messageId = this.#lastPacketId;
      this.write(packet);
      this.#requests.set(packet.messageId, { resolve, reject });
      this.#nudgesLeft = this.isAwsIot ? 0 : MOST_NUDGES;
    });
  }

  /** Resolves once the broker has read all that was written before. Calls in one turn share a PINGREQ. */
  ping(): Promise<void> {
    this.#nextPing ??= new Promise((resolve, reject) =>
      process.nextTick(() => {
        this.#nextPing = undefined;
        if (this.ended) return reject(this.ended);
        this.#pings.push({ resolve, reject });
        this.write({ cmd: "pingreq" });
      }),
    );
    return this.#nextPing;
  }

  /** While the link is not reading, TCP holds the broker back. Pings still go out. */
  setReading(isReading: boolean): void {
    if (isReading) this.#socket.resume();
    else this.#socket.pause();
  }

  readonly close = (): void => {
    if (this.ended) return;
    if (!this.#connecting) this.write({ cmd: "disconnect", reasonCode: 0 });
    this.#flush();
    this.#end(new Error(`the connection to ${this.host} was given up`));
  };

  #flush(): void {
    if (!this.ended && this.#unsent.length > 0) this.#socket.write(Buffer.concat(this.#unsent));
    this.#unsent = [];
  }

  #handle(packet: Packet): void {
    switch (packet.cmd) {
      case "connack":
        this.#onConnack(packet);
        break;
      case "publish":
        this.listeners.onPublish?.(packet);
        break;
      case "puback":
      case "suback":
      case "unsuback":
        this.#requests.get(packet.messageId ?? 0)?.resolve(packet);
        this.#requests.delete(packet.messageId ?? 0);
        break;
      case "pingresp":
        this.#pings.shift()?.resolve();
        break;
      case "disconnect": {
        const { reasonCode = 0, properties } = packet;
        const words = excerpt(properties?.reasonString ?? "");
        this.#break(
          new HungUp(`${this.host} hung up: ${reasonText(reasonCode)} ${words}`.trim(), reasonCode),
        );
      }
    }
  }

  #onConnack({ reasonCode, sessionPresent, properties = {} }: IConnackPacket): void {
    if (!this.#connecting) return;
    if (reasonCode) {
      this.#break(new Error(`${this.host} refused the connection: ${reasonText(reasonCode)}`));
      return;
    }
    [this.allows, this.sessionPresent] = [properties, sessionPresent];
    // A broker that asks for fewer pings than ours, or none, gets ours anyway, so that a dead one is noticed.
    const seconds = Math.min(properties.serverKeepAlive || KEEP_ALIVE_SECONDS, KEEP_ALIVE_SECONDS);
    this.#keepAlive = setInterval(() => this.#checkAlive(), (seconds * 1000) / 2).unref();
    this.#connecting.resolve();
    this.#connecting = undefined;
  }

  /**
   * Mosquitto leaves Nagle's algorithm on, so it holds its next answers until TCP has acknowledged the last. With
   * nothing to send, our side would delay that by 40 ms at the end of every batch. A ping carries it at once.
   */
  #nudge(): void {
    if (this.#wroteSinceRead || this.#requests.size === 0 || this.#nudgesLeft-- <= 0) return;
    this.ping().catch(() => {});
  }

  #checkAlive(): void {
    // While the link is not reading, the broker's answers wait unseen in the socket.
    if (this.#socket.isPaused()) this.#silentPings = 0;
    if (this.#silentPings++ < 3) this.ping().catch(() => {});
    else this.#break(new Error(`${this.host} has stopped answering`));
  }

  #closedByBroker(): HungUp {
    const mayWantCertificate = this.#connecting !== undefined && this.#url.protocol === "mqtts:";
    return new HungUp(closedText(this.host, mayWantCertificate));
  }

  #break(error: Error): void {
    if (this.ended) return;
    this.#end(error);
    if (!this.#connecting) this.listeners.onBroken(error);
  }

  #end(error: Error): void {
    this.ended = error;
    clearInterval(this.#keepAlive);
    this.context.signal.removeEventListener("abort", this.close);
    this.#socket.destroy();
    for (const waiter of [this.#connecting, ...this.#requests.values(), ...this.#pings])
      waiter?.reject(error);
  }
}
