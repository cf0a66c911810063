// Who gets in, and what the others are told.
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { connect } from "../../edge-client/src/node.ts";
import { Sensor } from "../support/mqtt-sensor.ts";
import type { Site } from "./site.ts";

const wrongSecret = (): string => randomBytes(32).toString("base64url");

export function loginTests(site: Site): void {
  test("a sensor appears as its client, whatever its suite, and is online while it is connected", async () => {
    const device = await site.device({ suite: "lea-256-gcm" });
    const sensor = await site.sensor({ ...device, secret: `${device.secret}\r\n` });
    expect(sensor.connack).toMatchObject({
      reasonCode: 0,
      properties: { receiveMaximum: 1024, topicAliasMaximum: 32, sharedSubscriptionAvailable: false },
    });
    await site.untilPresence(device, true);
    expect(await sensor.publish(device.topic, "21.5")).toBe(0);
    expect(await site.logged(device)).toMatchObject([
      { from: device.name, topic: device.topic, text: "21.5" },
    ]);
    await sensor.disconnect();
    await site.untilPresence(device, false);
  });

  test("a wrong password is refused like an unknown name, and does nothing to the right one's session", async () => {
    const device = await site.device();
    const sensor = await site.sensor(device, { will: { topic: device.topic, payload: "gone" } });
    for (const login of [
      { ...device, secret: wrongSecret() },
      { ...device, secret: device.secret.slice(0, 32) },
      { ...device, secret: "" },
      { ...device, name: "nobody" },
      { name: device.secret, secret: device.name },
    ]) {
      expect((await site.sensor(login)).connack).toMatchObject({ reasonCode: 0x86, sessionPresent: false });
      expect((await site.sensor(login, { protocolVersion: 4 })).code).toBe(4);
    }
    await sensor.publish(device.topic, "still here");
    expect(await site.texts(device)).toEqual(["still here"]);
    expect((await site.relay.logged({ user: device.name, reason: "bad_secret" })).msg).toContain(
      "43 characters",
    );
    expect(site.relay.stderr).not.toContain(device.secret.slice(0, 32));
  });

  test("an invite's secret is no password, and the invite stays unused", async () => {
    const invite = await site.system.addInvite("invited");
    const secret = new URLSearchParams(invite.split("#")[1]).get("k");
    expect((await site.sensor({ name: "invited", secret })).code).toBe(0x86);
    await site.relay.logged({ user: "invited", reason: "not_a_credential" });
    await (await connect(invite, { storage: "memory" })).close();
  });

  test("a revoked sensor is disconnected without its will, and barred", async () => {
    const device = await site.device();
    const sensor = await site.sensor(device, { will: { topic: device.topic, payload: "gone" } });
    await site.system.api.call("POST /clients/:name/revoke", { name: device.name });
    expect(await sensor.next("disconnect")).toMatchObject({ reasonCode: 0x87 });
    expect((await site.sensor(device, { protocolVersion: 4 })).code).toBe(5);
    expect(await site.texts(device)).toEqual([]);
  });

  test("packets that are sent ahead of CONNACK count only with the right password", async () => {
    const device = await site.device();
    for (const [payload, secret] of Object.entries({ forged: wrongSecret(), hasty: device.secret })) {
      const sensor = new Sensor(site.relay.port, 4);
      const publish = { cmd: "publish", topic: device.topic, payload, qos: 0 };
      const connect = sensor.connectPacket(
        { ...device, secret },
        { will: { topic: device.topic, payload: "gone" } },
      );
      sensor.socket.end(sensor.encode(connect, publish, { cmd: "disconnect" }));
      await sensor.closed;
    }
    await (await site.sensor(device)).publish(device.topic, "the end");
    expect(await site.texts(device)).toEqual(["hasty", "the end"]);
  });

  test("an empty client id is given one of its own, unless MQTT 3.1.1 would have to keep its session", async () => {
    const device = await site.device();
    const sensors = [];
    for (const protocolVersion of [4, 4, 5] as const)
      sensors.push(await site.sensor(device, { clientId: "", protocolVersion }));
    for (const sensor of sensors) await sensor.ping();
    expect(sensors[2].connack.properties.assignedClientIdentifier).toMatch(/^\w{23}$/);
    const stubborn = new Sensor(site.relay.port, 4);
    const connect = stubborn.encode(stubborn.connectPacket(device, { clientId: "" }));
    // mqtt-packet will not write this, so the Clean Session flag is taken off afterwards.
    connect[9] &= ~0x02;
    stubborn.socket.write(connect);
    expect(await stubborn.next("connack")).toMatchObject({ returnCode: 2 });
  });

  test("an id is taken over only within one client, and the will comes before the newcomer's messages", async () => {
    const [device, other] = [await site.device(), await site.device()];
    const first = await site.sensor(device, { will: { topic: device.topic, payload: "Offline" } });
    await site.sensor(other);
    await first.ping();
    const second = await site.sensor(device);
    expect(await first.next("disconnect")).toMatchObject({ reasonCode: 0x8e });
    await second.publish(device.topic, "Online");
    expect(await site.texts(device)).toEqual(["Offline", "Online"]);
  });

  test("bad input closes only its own connection, and the log says why", async () => {
    const [relay, device] = [await site.startRelay(), await site.device()];
    const bystander = await site.sensor(device, { clientId: "bystander" }, relay);
    const before = {
      "it did not begin with CONNECT": Buffer.from("GET / HTTP/1.1\r\n"),
      "it speaks TLS, and the relay has no certificate": Buffer.of(0x16, 3, 1),
      "a packet is over the limit of 16384 bytes": Buffer.of(0x10, 0xff, 0xff, 0x01),
      "a packet's length is malformed": Buffer.of(0x10, 0xff, 0xff, 0xff, 0xff),
    };
    for (const [cause, bytes] of Object.entries(before)) {
      const sensor = new Sensor(relay.port);
      sensor.socket.write(bytes);
      await sensor.closed;
      await relay.logged({ cause });
    }
    const future = new Sensor(relay.port, 4);
    future.socket.write(future.encode(future.connectPacket(device)).fill(6, 8, 9));
    expect(await future.next("connack")).toMatchObject({ returnCode: 1 });

    const publish = { cmd: "publish", topic: "", payload: "", qos: 0 };
    const after = [
      [0x95, Buffer.of(0x30, 0xff, 0xff, 0x7f)],
      [0x81, Buffer.of(0x32, 0x03, 0, 1, 0x61)],
      [0x94, bystander.encode({ ...publish, properties: { topicAlias: 3 } })],
      [
        0x97,
        bystander.encode({
          cmd: "subscribe",
          messageId: 1,
          subscriptions: Array(257).fill({ topic: "a", qos: 0 }),
        }),
      ],
      [0x97, bystander.encode({ cmd: "unsubscribe", messageId: 1, unsubscriptions: Array(257).fill("a") })],
      [0x82, bystander.encode(bystander.connectPacket(device))],
    ] as const;
    for (const [reasonCode, bytes] of after) {
      const sensor = await site.sensor(device, {}, relay);
      sensor.socket.write(bytes);
      expect(await sensor.next("disconnect")).toMatchObject({ reasonCode });
    }
    expect(await bystander.publish(device.topic, "unharmed")).toBe(0);
  });

  test("at --max-connections one that has said nothing makes way, and one that has logged in does not", async () => {
    const [relay, device] = [
      await site.startRelay(undefined, ["--max-connections", "2"]),
      await site.device(),
    ];
    const silent = new Sensor(relay.port);
    const first = await site.sensor(device, { clientId: "first" }, relay);
    expect((await site.sensor(device, { clientId: "second" }, relay)).code).toBe(0);
    await silent.closed;
    await expect(site.sensor(device, { clientId: "third" }, relay)).rejects.toThrow("hung up");
    await first.ping();
  });
}
