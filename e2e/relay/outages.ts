// The uplink goes down, and the relay is killed meanwhile.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FRAME_HEADER_BYTES, helloName } from "../../proto/ts/frames.ts";
import { HELLO } from "../support/false-gateway.ts";
import { limitFileSize } from "../support/file-size.ts";
import { frameRelay } from "../support/frame-relay.ts";
import { Sensor } from "../support/mqtt-sensor.ts";
import { until } from "../support/system.ts";
import { numbers, PERSISTENT, type Site } from "./site.ts";

const DOWN = { msg: "the uplink is down" };

export function outageTests(site: Site): void {
  async function behindLink(flags: string[] = []) {
    const [link, device, folder] = [await site.link(), await site.device(), site.newFolder()];
    const start = () => site.startRelay(link.url, ["--buffer", folder, ...flags]);
    return { link, device, folder, start };
  }

  test("without a buffer, PUBACK waits for the uplink, and nobody new gets in", async () => {
    const [link, device] = [await site.link(), await site.device()];
    const relay = await site.startRelay(link.url);
    const sensor = await site.sensor(device, {}, relay);
    link.down();
    await relay.logged(DOWN);
    const acknowledged = sensor.publish(device.topic, "waited").then(() => link.reachable);
    expect((await site.sensor(device, { clientId: "late" }, relay)).code).toBe(0x88);
    expect(
      (await site.sensor({ ...device, secret: "A".repeat(43) }, { protocolVersion: 4 }, relay)).code,
    ).toBe(3);
    sensor.send(
      ...numbers(1100).map((payload) => ({ cmd: "publish", topic: device.topic, payload, qos: 0 })),
    );
    await sensor.ping();
    link.up();
    expect(await acknowledged).toBe(true);
    expect(await site.texts(device, 1024)).toEqual(["waited", ...numbers(1023)]);
    expect(relay.stderr).toContain("a QoS 0 message was dropped");
  });

  test("a buffer survives kill -9 offline, shows nothing, and leaves when its sensor is back", async () => {
    const { link, device, folder, start } = await behindLink();
    const stranger = await site.device();
    let relay = await start();
    let sensor = await site.sensor(device, { ...PERSISTENT, clientId: "private-id" }, relay);
    await sensor.subscribe(device.inbox);
    link.down();
    const payloads = numbers(2500).map((number) => `private-reading-${number}`);
    await Promise.all([
      sensor.send(
        ...payloads.slice(0, -1).map((payload) => ({ cmd: "publish", topic: device.topic, payload, qos: 0 })),
      ),
      sensor.publish(device.topic, payloads.at(-1)),
    ]);
    await relay.stop("SIGKILL");
    const files = Buffer.concat(readdirSync(folder).map((name) => readFileSync(join(folder, name))));
    expect(files.length).toBeGreaterThan(payloads.join("").length);
    for (const hidden of [
      "private-",
      "sensors/",
      "commands/",
      device.name,
      device.secret,
      Buffer.from(device.secret, "base64url"),
    ])
      expect(files.includes(hidden)).toBe(false);

    relay = await start();
    await relay.logged({ clients: 1 });
    for (const login of [stranger, { ...device, secret: stranger.secret }])
      expect((await site.sensor(login, {}, relay)).code).toBe(0x88);
    sensor = await site.sensor(device, { ...PERSISTENT, clientId: "private-id" }, relay);
    expect(sensor.connack).toMatchObject({ reasonCode: 0, sessionPresent: true });
    await sensor.publish(device.topic, "after the restart");
    await site.app.publish(device.inbox, "meanwhile");
    link.up();
    expect(await sensor.receive(1)).toEqual(["meanwhile"]);
    expect(await site.texts(device, 2501)).toEqual([...payloads, "after the restart"]);
  });

  test("a full buffer acknowledges no more, and keeps room for another client", async () => {
    const { link, device, start } = await behindLink(["--buffer-size", "1MiB"]);
    const [relay, other] = [await start(), await site.device()];
    const [greedy, modest] = [await site.sensor(device, {}, relay), await site.sensor(other, {}, relay)];
    link.down();
    await relay.logged(DOWN);
    const stored: string[] = [];
    await expect(async () => {
      for (const payload of numbers(30).map((number) => number.padEnd(50_000, "."))) {
        await greedy.publish(device.topic, payload);
        stored.push(payload);
      }
    }).rejects.toThrow("hung up");
    expect(await greedy.next("disconnect")).toMatchObject({ reasonCode: 0x97 });
    expect(stored).toHaveLength(17);
    expect((await site.sensor(device, {}, relay)).code).toBe(0x97);
    expect(await modest.publish(other.topic, "fits")).toBe(0);
    link.up();
    expect(await site.texts(device, stored.length)).toEqual(stored);
    await site.untilPresence(device, false);
  });

  test("a revocation that the relay has heard of bars the sensor offline, after a restart too", async () => {
    const { link, device, start } = await behindLink();
    const relay = await start();
    const sensor = await site.sensor(device, {}, relay);
    link.down();
    await site.system.api.call("POST /clients/:name/revoke", { name: device.name });
    await sensor.publish(device.topic, "too late");
    link.up();
    expect(await sensor.next("disconnect")).toMatchObject({ reasonCode: 0x87 });
    link.down();
    await relay.stop();
    const restarted = await start();
    expect((await site.sensor(device, {}, restarted)).code).toBe(0x87);
    expect(restarted.stderr).not.toContain("buffered messages");
    expect(await site.texts(device)).toEqual([]);
  });

  test("wills take no more than a margin of the buffer, while the uplink is slow", async () => {
    const { link, device, folder, start } = await behindLink(["--buffer-size", "1MiB"]);
    const relay = await start();
    await site.sensor(device, { clientId: "stays" }, relay);
    const resume = link.hold("client");
    const will = { topic: device.topic, payload: "x".repeat(15_000) };
    for (const _ of numbers(80)) await (await site.sensor(device, { will }, relay)).drop();
    await relay.logged({ msg: "a will was dropped for lack of room" });
    const sizes = readdirSync(folder).map((name) => readFileSync(join(folder, name)).length);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(1024 * 1024);
    resume();
  });

  test("while the disk fails PUBCOMP waits, and no id is saved without its message", async () => {
    const { link, device, start } = await behindLink();
    let relay = await start();
    let sensor = await site.sensor(device, PERSISTENT, relay);
    const publish = (messageId: number, payload: string) =>
      sensor.send({ cmd: "publish", topic: device.topic, payload, qos: 2, messageId });
    publish(1, "first");
    await sensor.next("pubrec");
    await site.logged(device, 1);
    await limitFileSize(relay.child.pid, 0);
    link.stall();
    publish(2, "only in memory");
    sensor.send({ cmd: "pubrel", messageId: 1, reasonCode: 0 });
    await relay.logged({ level: "error" });
    await sensor.ping();
    expect(sensor.inbox).toEqual([]);
    await limitFileSize(relay.child.pid, "unlimited");
    await sensor.next("pubcomp");

    await relay.stop("SIGKILL");
    relay = await start();
    sensor = await site.sensor(device, PERSISTENT, relay);
    publish(2, "only in memory");
    publish(1, "same id");
    expect(await site.texts(device, 3)).toEqual(["first", "only in memory", "same id"]);
  });

  test("strangers whose passwords cannot be checked keep no known sensor out", async (context) => {
    const [gateway, device] = [
      await frameRelay(site.system.gatewayUrl, context.onTestFinished),
      await site.device(),
    ];
    const relay = await site.startRelay(gateway.url, [
      "--buffer",
      site.newFolder(),
      "--max-connections",
      "2",
    ]);
    await (await site.sensor(device, {}, relay)).disconnect();
    const names = new Set<string>();
    gateway.up = (frame) => {
      if (frame[0] === HELLO)
        names.add(Buffer.from(helloName(frame.subarray(FRAME_HEADER_BYTES))).toString());
      return [];
    };
    for (const name of ["one", "two"]) {
      const stranger = new Sensor(relay.port);
      stranger.send(stranger.connectPacket({ name, secret: device.secret }));
      await until(() => names.has(name), "the stranger's hello");
    }
    expect((await site.sensor(device, {}, relay)).code).toBe(0);
  });

  test("a guesser's address is soon refused without a handshake, and known sensors there are not", async () => {
    const [link, device] = [await site.link(), await site.device()];
    const relay = await site.startRelay(link.url);
    await site.sensor(device, {}, relay);
    let guesses = 0;
    const guess = () => site.sensor({ name: `guess-${++guesses}`, secret: device.secret }, {}, relay);
    await until(
      async () => (await Promise.all(numbers(30).map(guess))).some(({ code }) => code === 0x9f),
      "a refusal",
    );
    expect(link.attempts).toBeLessThanOrEqual(guesses);
    expect((await site.sensor(device, { clientId: "second" }, relay)).code).toBe(0);
  });
}
