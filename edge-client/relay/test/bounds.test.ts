// What one client can make the relay hold, whatever its sensors do.
import { PassThrough } from "node:stream";
import mqtt from "mqtt-packet";
import { afterEach, expect, test, vi } from "vitest";
import { wire } from "../../../proto/ts/wire.ts";
import { Clock } from "../../src/outbox/clock.ts";
import { Connection } from "../mqtt/connection.ts";
import { Sessions } from "../mqtt/sessions.ts";
import { Taps } from "../taps.ts";

const KIB = 1024;
afterEach(() => vi.useRealTimers());

function newAccount() {
  const account = {
    clock: new Clock(),
    taps: new Taps([], () => {}),
    save() {},
    saveSurely() {},
    settle() {},
    warn() {},
  };
  return Object.assign(account, { sessions: new Sessions(account, []) });
}

/** A persistent session whose sensor reads everything, and acknowledges nothing. */
function connect({ sessions }: ReturnType<typeof newAccount>, clientId: string) {
  const { session } = sessions.claim(clientId, false);
  const sent = [];
  const close = vi.fn(() => session.detach());
  const encode = (packet) => Object.assign(Buffer.alloc(0), { packet });
  session.attach(
    { receiveMaximum: 0xffff, encode, send: ({ packet }) => sent.push(packet), close },
    60,
    undefined,
  );
  const offer = (key: string, bytes = 0, qos = 1) => {
    const content = new wire.Content({ payload: Buffer.alloc(bytes) });
    return session.deliveries.offer(key, { delivery: { record: { content } }, qos, identifiers: [] });
  };
  return { session, sent, close, offer };
}

test("a sensor that acknowledges nothing is sent 1 MiB, and is disconnected once 16 MiB more wait", () => {
  const account = newAccount();
  for (const round of ["first", "again"]) {
    const { sent, close, offer } = connect(account, "id");
    const flights = [];
    while (close.mock.calls.length === 0 && flights.length < 100)
      flights.push(offer(round + flights.length, 256 * KIB));
    expect(sent.map(({ messageId }) => messageId)).toEqual([1, 2, 3, 4]);
    expect(flights.map(({ done }) => done)).toEqual(Array(round === "first" ? 68 : 64).fill(false));
  }
});

test("a client's connections share those 16 MiB, and the one that is furthest behind goes", () => {
  const account = newAccount();
  const [slow, other] = [connect(account, "slow"), connect(account, "other")];
  for (let index = 0; index < 50; index++) slow.offer(`${index}`, 256 * KIB);
  for (let index = 0; index < 30; index++) other.offer(`${index}`, 256 * KIB);
  expect([slow, other].map(({ close }) => close.mock.calls)).toEqual([[[0x97]], []]);
});

test("a second copy is dropped among the last 1,024 deliveries, and beyond them is sent and not lost", () => {
  const { sent, offer } = connect(newAccount(), "id");
  for (let index = 0; index < 1024; index++) offer(`${index}`, 0, 0);
  offer("0", 0, 0);
  expect(sent).toHaveLength(1024);
  for (const key of ["1024", "0"]) offer(key, 0, 0);
  expect(sent).toHaveLength(1026);
});

test("a client's saved sessions stay within 512 KiB, at the cost of the largest", async () => {
  const account = newAccount();
  const sensors = Object.entries({ small: 1, largest: 256, large: 240 }).map(([clientId, filters]) => {
    const sensor = connect(account, clientId);
    for (let index = 0; index < filters; index++)
      sensor.session.subscriptions.subscribe(
        { topic: `${index}`.padEnd(KIB, "x"), qos: 0 },
        undefined,
        () => {},
      );
    return sensor;
  });
  expect(account.sessions.saved.map(({ clientId }) => clientId)).toEqual(["small", "large"]);
  await Promise.resolve();
  expect(sensors.map(({ close }) => close.mock.calls)).toEqual([[], [[0x97]], []]);
  expect(account.sessions.claim("largest", false).present).toBe(false);
});

test("SUBSCRIBE packets are read one in a turn, and not while the uplink is congested", async () => {
  vi.useFakeTimers();
  const [account, socket] = [newAccount(), Object.assign(new PassThrough(), { write() {} })];
  const channel = { bufferedBytes: 0, sendControl: vi.fn() };
  account.taps.onReady(channel);
  const logins = { logIn: async ({ enter }) => enter(account) };
  new Connection(socket, "", { logins, notes: { debug() {} } });
  const subscribe = (topic: string) => ({
    cmd: "subscribe",
    messageId: 1,
    subscriptions: [{ topic, qos: 0 }],
  });
  const packets = [{ cmd: "connect", clientId: "id" }, subscribe("a"), subscribe("b")];
  socket.emit("data", Buffer.concat(packets.map((packet) => mqtt.generate(packet))));
  channel.bufferedBytes = 5 * KIB * KIB;
  await vi.advanceTimersByTimeAsync(1000);
  expect(channel.sendControl).toHaveBeenCalledTimes(1);
  channel.bufferedBytes = 0;
  await vi.advanceTimersByTimeAsync(1000);
  expect(channel.sendControl).toHaveBeenCalledTimes(2);
});
