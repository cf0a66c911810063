// MQTT 5's reason codes, and what stands for them elsewhere.
import { wire } from "../../../proto/ts/wire.ts";

export const CODE = {
  success: 0x00,
  withWill: 0x04,
  noSubscription: 0x11,
  failure: 0x80,
  malformed: 0x81,
  protocolError: 0x82,
  notAccepted: 0x83,
  badVersion: 0x84,
  badClientId: 0x85,
  badPassword: 0x86,
  notAuthorized: 0x87,
  unavailable: 0x88,
  shuttingDown: 0x8b,
  badMethod: 0x8c,
  keepAliveTimeout: 0x8d,
  takenOver: 0x8e,
  badFilter: 0x8f,
  badTopic: 0x90,
  unknownPacketId: 0x92,
  badAlias: 0x94,
  packetTooLarge: 0x95,
  quota: 0x97,
  noSharedSubscriptions: 0x9e,
  connectionRate: 0x9f,
} as const;

const MQTT3_UNAVAILABLE = 3;
const MQTT3_RETURN_CODES: Record<number, number> = {
  [CODE.success]: 0,
  [CODE.badVersion]: 1,
  [CODE.badClientId]: 2,
  [CODE.badPassword]: 4,
  [CODE.notAuthorized]: 5,
  [CODE.badTopic]: 5,
};

/** For the CONNACK of MQTT 3.1 and 3.1.1. */
export const returnCodeOf = (code: number): number => MQTT3_RETURN_CODES[code] ?? MQTT3_UNAVAILABLE;

/** For a PUBACK, PUBREC or SUBACK. `invalid` is the code for a bad topic or filter. */
export function codeOf(reason: wire.Reason, invalid: number): number {
  const { Reason } = wire;
  switch (reason) {
    case Reason.REASON_UNSPECIFIED:
      return CODE.success;
    case Reason.REASON_FORBIDDEN:
      return CODE.notAuthorized;
    case Reason.REASON_BAD_TOPIC:
      return invalid;
    case Reason.REASON_TOO_LARGE:
    case Reason.REASON_RETAINED_FULL:
    case Reason.REASON_TOO_MANY_SUBSCRIPTIONS:
      return CODE.quota;
    default:
      return CODE.notAccepted;
  }
}

/** The sensor has broken MQTT's rules or a limit, and its connection ends. */
export class Violation extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}
