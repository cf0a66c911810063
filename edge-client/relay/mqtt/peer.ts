import type { Packet } from "mqtt-packet";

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
