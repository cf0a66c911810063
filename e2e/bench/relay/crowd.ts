// The benchmark's sensors. Each has a connection of its own, and numbers its readings, at QoS 1 in MQTT 3.1.1.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { logged } from "../../support/evidence.ts";
import { mapSome } from "../../support/fleet.ts";
import { type Login, Sensor } from "../../support/mqtt-sensor.ts";
import { type System, until } from "../../support/system.ts";
import { sum } from "../pipeline/meters.ts";

const PUBACK_BYTES = 4;
const PAYLOAD_BYTES = 100;
const NUMBER_DIGITS = 9;
const PATIENCE_MS = 120_000;

class Meter {
  sent = 0;
  onAck: (waitedMs: number) => void = () => {};
  readonly #sentAtMs: number[] = [];
  readonly #packet: Buffer;

  constructor(
    readonly sensor: Sensor,
    name: string,
  ) {
    const payload = "".padEnd(PAYLOAD_BYTES, " ");
    this.#packet = sensor.encode({
      cmd: "publish",
      topic: `sensors/${name}/a`,
      payload,
      qos: 1,
      messageId: 1,
    });
    let bytes = 0;
    // Only PUBACKs come. Counting their bytes leaves the processor to the relay.
    sensor.socket.removeAllListeners("data").on("data", (chunk) => {
      sensor.socket.cork();
      for (bytes += chunk.length; bytes >= PUBACK_BYTES; bytes -= PUBACK_BYTES)
        this.onAck(performance.now() - (this.#sentAtMs.shift() as number));
      sensor.socket.uncork();
    });
  }

  publish(): void {
    const packet = Buffer.from(this.#packet);
    const payloadAt = packet.length - PAYLOAD_BYTES;
    packet.writeUInt16BE((this.sent % 0xffff) + 1, payloadAt - 2);
    packet.write(String(this.sent++).padStart(NUMBER_DIGITS), payloadAt);
    this.#sentAtMs.push(performance.now());
    this.sensor.socket.write(packet);
  }
}

const loggedCount = async (system: System): Promise<number> =>
  (await system.metrics("worker")).sum("edgeseal_messages_total", { direction: "in" });

export class Crowd {
  private constructor(
    private readonly system: System,
    private readonly meters: Meter[],
    private readonly loggedBefore: number,
  ) {}

  static async logIn(system: System, port: number, logins: Login[]): Promise<Crowd> {
    const meters = await mapSome(logins, 100, async (login) => {
      const sensor = await new Sensor(port, 4).logIn(login);
      assert.equal(sensor.code, 0, `${login.name} was refused`);
      return new Meter(sensor, login.name);
    });
    return new Crowd(system, meters, await loggedCount(system));
  }

  /** The sensors take turns, so that no two messages share a TCP segment. Gives each one's wait for its PUBACK. */
  async pace(count: number, perSecond: number): Promise<number[]> {
    const waitsMs: number[] = [];
    for (const meter of this.meters) meter.onAck = (waitedMs) => waitsMs.push(waitedMs);
    const startMs = performance.now();
    for (let sent = 0; sent < count; await sleep(1)) {
      const due = Math.min(count, ((performance.now() - startMs) * perSecond) / 1000);
      for (; sent < due; sent++) this.meters[sent % this.meters.length]?.publish();
    }
    await until(() => waitsMs.length === count, "every PUBACK", PATIENCE_MS);
    return waitsMs;
  }

  /** As fast as the acknowledgements allow. */
  async flood(count: number, inFlight: number): Promise<number[]> {
    const waitsMs: number[] = [];
    for (const meter of this.meters) {
      const last = meter.sent + count / this.meters.length;
      meter.onAck = (waitedMs) => {
        waitsMs.push(waitedMs);
        if (meter.sent < last) meter.publish();
      };
      meter.sensor.socket.cork();
      for (let index = 0; index < inFlight && meter.sent < last; index++) meter.publish();
      meter.sensor.socket.uncork();
    }
    await until(() => waitsMs.length === count, "every PUBACK", PATIENCE_MS);
    return waitsMs;
  }

  /** A buffer acknowledges early, so the clock runs until the worker has counted them all. */
  async reachServer(): Promise<void> {
    const wanted = this.loggedBefore + sum(this.meters.map(({ sent }) => sent));
    await until(
      async () => (await loggedCount(this.system)) >= wanted,
      "the worker to log them",
      PATIENCE_MS,
    );
  }

  /** Requires that the log has each sensor's messages once and in order, under its own name. */
  async expectLogged(fleet: string): Promise<void> {
    const counts = new Map(this.meters.map((_, index) => [`${fleet}-${index}`, 0]));
    for (const { from, text } of await logged(this.system, "sensors/#")) {
      const next = counts.get(from);
      if (next === undefined) continue;
      assert.equal(Number(text), next, `a message from ${from} is lost, doubled or out of order`);
      counts.set(from, next + 1);
    }
    assert.deepEqual(
      [...counts.values()],
      this.meters.map(({ sent }) => sent),
    );
  }

  close(): void {
    for (const { sensor } of this.meters) sensor.socket.destroy();
  }
}
