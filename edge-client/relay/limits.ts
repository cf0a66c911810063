// Every bound that has no flag. docs/mqtt.md states them.
const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  /** From the TCP connection to a whole CONNECT, with any TLS handshake. */
  connectMs: 10_000,
  connectBytes: 16 * KIB,
  packetBytes: MIB,
  /** From CONNECT to its answer, when only the server can give one. */
  loginMs: 8000,
  /** How long a sensor that the buffer knows waits for the server's word, before it is let in without. */
  offlineLoginMs: 2000,
  checksAtOnce: 128,
  checksWaiting: 4096,
  wrongPasswords: { burst: 20, perSecond: 5 },
  /** For each client, connected or away. */
  sessions: 64,
  /** For each client: its persistent sessions, as the buffer keeps them. */
  savedSessionBytes: 512 * KIB,
  /** For each session, and for each packet. */
  filters: 256,
  filterBytes: KIB,
  topicAliases: 32,
  /** For each client: messages that are in memory and not yet stored. */
  unstoredMessages: 1024,
  unstoredBytes: 256 * KIB,
  /** For each client: wills that are taken although there is no room. */
  willBytes: 64 * KIB,
  /** For each client: what may wait in the uplink's socket. Messages alone stay well below it. */
  unsentBytes: 4 * MIB,
  /** For each subscription: deliveries that the server may send ahead of the sensor's acknowledgements. */
  deliveryWindow: 256,
  /** Unacknowledged deliveries to an MQTT 3 sensor, which cannot state a number of its own. */
  inFlightMqtt3: 32,
  /** For each session: unacknowledged deliveries, whatever the sensor states. */
  inFlight: 1024,
  inFlightBytes: MIB,
  /** What waits for sensors that do not read: deliveries for each client, and packets for each connection. */
  unreadBytes: 16 * MIB,
} as const;
