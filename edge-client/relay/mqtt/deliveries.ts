// One MQTT session's messages from the server to the sensor: their order, packet ids and acknowledgements.
import type { Packet, QoS } from "mqtt-packet";
import type { wire } from "../../../proto/ts/wire.ts";
import { Queue } from "../../src/queue.ts";
import { LIMITS } from "../limits.ts";
import type { Progress } from "../taps.ts";
import { CODE } from "./codes.ts";
import { contentIn, secondsLeft, toPublication } from "./translate.ts";

const PACKET_IDS = 0xffff;
/** Finished flights that are remembered, so that a copy through another filter or a new uplink is not sent again. */
const REMEMBERED = 4 * LIMITS.deliveryWindow;
const REMEMBERED_MS = 60_000;
const FLIGHT_OVERHEAD_BYTES = 512;

/** A connection, as its session uses it. */
export interface Peer {
  readonly isMqtt5: boolean;
  readonly receiveMaximum: number;
  readonly maximumPacketBytes: number;
  readonly isCongested: boolean;
  encode(packet: Packet): Buffer;
  send(packet: Packet | Buffer): void;
  close(code?: number): void;
  offerRoom(): void;
}

export interface Parcel {
  delivery: wire.Delivery;
  qos: QoS;
  retain: boolean;
  identifiers: number[];
}

interface Flight extends Progress {
  key: string;
  /** Absent once the sensor has it, and after a restart until the server delivers it again. */
  parcel?: Parcel;
  packetId?: number;
  exactlyOnce: boolean;
  /** It counts against this connection's Receive Maximum. */
  counted?: boolean;
  wasResent?: boolean;
}

/** A QoS 2 delivery that is under way. `received` means that the sensor has sent PUBREC. */
export interface SavedFlight {
  packetId: number;
  key: string;
  received: boolean;
}

interface Host {
  serverNowMs(): number;
  /** Gives nothing if the session is not kept on disk. */
  save(): Promise<void> | undefined;
  warn(message: string, fields?: Record<string, string>): void;
}

const weight = ({ delivery }: Parcel): number => FLIGHT_OVERHEAD_BYTES + contentIn(delivery).payload.length;

export class Deliveries {
  readonly #byKey = new Map<string, Flight>();
  /** In the order of sending. */
  readonly #byPacketId = new Map<number, Flight>();
  readonly #finished = new Queue<{ key: string; atMs: number }>();
  #waiting = new Queue<{ flight: Flight; bytes: number }>();
  #waitingBytes = 0;
  #peer: Peer | undefined;
  #inFlight = 0;
  #lastPacketId = 0;
  /** The last packet that waits for a save. */
  #held: Promise<void> | undefined;

  constructor(
    private readonly host: Host,
    saved: SavedFlight[],
  ) {
    for (const { packetId, key, received } of saved) {
      const flight = { key, packetId, exactlyOnce: true, done: received, watchers: [] };
      this.#byKey.set(key, flight);
      this.#byPacketId.set(packetId, flight);
      if (received) this.#finished.push({ key, atMs: performance.now() });
    }
  }

  get saved(): SavedFlight[] {
    return [...this.#byPacketId]
      .filter(([, flight]) => flight.exactlyOnce)
      .map(([packetId, { key, done }]) => ({ packetId, key, received: done }));
  }

  /** Sends again what the last connection left unacknowledged. */
  attach(peer: Peer): void {
    this.#peer = peer;
    for (const [messageId, flight] of this.#byPacketId) {
      if (flight.done) this.sendInTurn({ cmd: "pubrel", messageId, reasonCode: CODE.success });
      else if (flight.parcel) this.#enqueue(flight, flight.parcel);
    }
    this.pump();
  }

  /** What has not been sent is left to the server, which keeps it if the subscription is durable. */
  detach(): void {
    this.#peer = undefined;
    for (const { flight } of this.#waiting.from(0)) if (!flight.packetId) this.#byKey.delete(flight.key);
    for (const flight of this.#byPacketId.values()) Object.assign(flight, { counted: false, watchers: [] });
    this.#waiting = new Queue();
    this.#waitingBytes = this.#inFlight = 0;
  }

  /** A message is sent once for each `key`, however often it is offered. */
  offer(key: string, parcel: Parcel): Progress {
    const flight = this.#byKey.get(key) ?? { key, exactlyOnce: parcel.qos === 2, done: false, watchers: [] };
    if (flight.done || flight.parcel) return flight;
    this.#byKey.set(key, flight);
    flight.parcel = flight.exactlyOnce ? { ...parcel, qos: 2 } : parcel;
    this.#enqueue(flight, parcel);
    this.pump();
    if (this.#waitingBytes > LIMITS.unreadBytes) {
      this.host.warn("a sensor was disconnected, since it does not take its messages");
      this.#peer?.close(CODE.quota);
    }
    return flight;
  }

  /** Takes a PUBACK, PUBREC or PUBCOMP. */
  acknowledge(cmd: Packet["cmd"], messageId: number, reasonCode = 0): void {
    const flight = this.#byPacketId.get(messageId);
    if (cmd === "pubrec" && reasonCode < CODE.failure) {
      if (flight) this.#finish(flight);
      const answer = flight ? CODE.success : CODE.unknownPacketId;
      // After PUBREL the sensor would take the message for a new one, so a restart must not send it again.
      this.sendInTurn({ cmd: "pubrel", messageId, reasonCode: answer }, this.host.save());
    } else if (flight) {
      this.#finish(flight);
      this.#byPacketId.delete(messageId);
      if (flight.counted) this.#inFlight--;
      if (flight.exactlyOnce) void this.host.save();
      this.pump();
    }
  }

  /** Sends after every earlier packet that went this way, and once `saved` has resolved. */
  sendInTurn(packet: Packet | Buffer, saved?: Promise<void>): void {
    const peer = this.#peer;
    if (!saved && !this.#held) {
      peer?.send(packet);
      return;
    }
    const held: Promise<void> = Promise.all([this.#held, saved]).then(() => {
      if (this.#held === held) this.#held = undefined;
      peer?.send(packet);
    });
    this.#held = held;
  }

  pump(): void {
    for (let next = this.#waiting.at(0); next && this.#peer; next = this.#waiting.at(0)) {
      const { flight, bytes } = next;
      const noId = !flight.packetId && this.#byPacketId.size >= PACKET_IDS;
      if (this.#peer.isCongested) return;
      if (flight.parcel?.qos && (this.#inFlight >= this.#peer.receiveMaximum || noId)) return;
      this.#waiting.shift();
      this.#waitingBytes -= bytes;
      if (flight.parcel) this.#send(this.#peer, flight, flight.parcel);
    }
  }

  #enqueue(flight: Flight, parcel: Parcel): void {
    const bytes = weight(parcel);
    this.#waiting.push({ flight, bytes });
    this.#waitingBytes += bytes;
  }

  #send(peer: Peer, flight: Flight, { delivery, qos, retain, identifiers }: Parcel): void {
    const dup = flight.packetId !== undefined;
    const seconds = secondsLeft(delivery, this.host.serverNowMs());
    if (seconds !== undefined && seconds <= 0 && !dup) {
      this.#finish(flight);
      return;
    }
    const publication = toPublication(delivery, peer.isMqtt5);
    const { properties, topic } = publication;
    if (properties && seconds !== undefined) properties.messageExpiryInterval = Math.max(seconds, 1);
    if (properties && identifiers.length > 0) properties.subscriptionIdentifier = identifiers;
    const messageId = qos === 0 ? undefined : (flight.packetId ?? this.#freePacketId());
    const bytes = peer.encode({ cmd: "publish", ...publication, qos, dup, retain, messageId });
    if (bytes.length > peer.maximumPacketBytes) {
      this.host.warn("a message was not delivered, since it is over the sensor's maximum packet size", {
        topic,
      });
      this.#byPacketId.delete(flight.packetId ?? 0);
      this.#finish(flight);
      return;
    }
    if (messageId !== undefined) {
      this.#byPacketId.set(
        messageId,
        Object.assign(flight, { packetId: messageId, counted: true, wasResent: dup }),
      );
      this.#inFlight++;
    }
    // The sensor remembers a QoS 2 packet's id, so after a restart that id must still mean this message.
    this.sendInTurn(bytes, qos === 2 ? this.host.save() : undefined);
    if (qos === 0) this.#finish(flight);
  }

  #freePacketId(): number {
    do this.#lastPacketId = (this.#lastPacketId % PACKET_IDS) + 1;
    while (this.#byPacketId.has(this.#lastPacketId));
    return this.#lastPacketId;
  }

  #finish(flight: Flight): void {
    if (flight.done) return;
    flight.done = true;
    flight.parcel = undefined;
    const nowMs = performance.now();
    for (let oldest = this.#finished.at(0); oldest; oldest = this.#finished.at(0)) {
      // Only a fresh delivery shows that the server is past the older ones.
      const isStale = !flight.wasResent && nowMs - oldest.atMs > REMEMBERED_MS;
      if (this.#finished.length < REMEMBERED && !isStale) break;
      this.#byKey.delete(oldest.key);
      this.#finished.shift();
    }
    this.#finished.push({ key: flight.key, atMs: nowMs });
    for (const watcher of flight.watchers.splice(0)) watcher();
  }
}
