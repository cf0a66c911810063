// What a CONNECT asks for, and what its CONNACK declares.
import type { IConnackPacket, IConnectPacket } from "mqtt-packet";
import type { wire } from "../../../proto/ts/wire.ts";
import { LIMITS } from "../limits.ts";
import type { Refusal } from "../refusals.ts";
import { CODE, returnCodeOf, Violation } from "./codes.ts";
import { NEVER, type Will } from "./session.ts";
import { checkProperties, isTopic } from "./translate.ts";

/** A packet's own header, lengths and ids, around the parts that the worker limits. */
const PACKET_OVERHEAD_BYTES = 256;

/** What is wrong with a CONNECT, whoever sent it. */
export function objectionTo(connect: IConnectPacket): Refusal | undefined {
  const { protocolVersion, clientId, clean, properties, will } = connect;
  checkProperties(will?.properties);
  if (properties?.receiveMaximum === 0 || properties?.maximumPacketSize === 0)
    throw new Violation(CODE.protocolError, "its Receive Maximum or Maximum Packet Size is 0");
  if (properties?.authenticationMethod !== undefined) return "bad_method";
  if (clientId === "" && !clean && protocolVersion !== 5) return "no_client_id";
  return will && !isTopic(will.topic) ? "bad_will" : undefined;
}

export function expiryOf({ protocolVersion, clean, properties }: IConnectPacket): number {
  if (protocolVersion === 5) return properties?.sessionExpiryInterval ?? 0;
  return clean ? 0 : NEVER;
}

export function willOf({ will }: IConnectPacket): Will | undefined {
  return will && { ...will, delaySeconds: will.properties?.willDelayInterval ?? 0 };
}

/** Serves both versions, since mqtt-packet writes only the fields that the connection's has. */
export function connack(
  code: number,
  sessionPresent = false,
  properties: IConnackPacket["properties"] = {},
): IConnackPacket {
  return { cmd: "connack", reasonCode: code, returnCode: returnCodeOf(code), sessionPresent, properties };
}

export function declared(
  limits: wire.Limits.$Properties | undefined,
  assignedId: string | undefined,
): IConnackPacket["properties"] {
  const parts = limits && (limits.payloadBytes ?? 0) + (limits.topicBytes ?? 0) + (limits.metadataBytes ?? 0);
  return {
    receiveMaximum: LIMITS.unstoredMessages,
    maximumPacketSize: Math.min(
      LIMITS.packetBytes,
      parts ? parts + PACKET_OVERHEAD_BYTES : LIMITS.packetBytes,
    ),
    topicAliasMaximum: LIMITS.topicAliases,
    sharedSubscriptionAvailable: false,
    ...(assignedId && { assignedClientIdentifier: assignedId }),
  };
}
