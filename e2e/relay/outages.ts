// The uplink goes down, and the relay is killed meanwhile.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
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

  test("what was buffered under a replaced secret leaves once the sensor has the new one", async () => {
    const { link, device, start } = await behindLink();
    const relay = await start();
    const sensor = await site.sensor(device, {}, relay);
    link.down();
    await sensor.publish(device.topic, "under the old");
    const { credential } = await site.system.api.call("POST /clients/:name/rotate", { name: device.name });
    link.up();
    await sensor.closed;
    expect((await site.sensor(device, {}, relay)).code).toBe(0x86);
    const renewed = { ...device, secret: JSON.parse(credential).secret };
    expect((await site.sensor(renewed, {}, relay)).code).toBe(0);
    expect(await site.texts(device, 1)).toEqual(["under the old"]);
    expect((await site.sensor(device, {}, relay)).code).toBe(0x86);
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
