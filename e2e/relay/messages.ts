// Publishing and subscribing, on an uplink that works.
import { expect, test } from "vitest";
import { until } from "../support/system.ts";
import { numbers, PERSISTENT, type Site } from "./site.ts";

export function messageTests(site: Site): void {
  test("acknowledgements keep their order, and say why a message was refused", async () => {
    const device = await site.device();
    const sensor = await site.sensor(device);
    const messages = [
      [device.topic, "first", 0],
      ["sensors/other/a", "", 0x87],
      [`${device.topic}/+`, "", 0x90],
      [device.topic, "x".repeat(262_145), 0x97],
      [device.topic, "last", 0],
    ] as const;
    sensor.send(
      ...messages.map(([topic, payload], index) => ({
        cmd: "publish",
        topic,
        payload,
        qos: 1,
        messageId: index + 1,
      })),
    );
    for (const [index, [, , reasonCode]] of messages.entries())
      expect(await sensor.next("puback")).toMatchObject({ messageId: index + 1, reasonCode });
    expect(await site.texts(device)).toEqual(["first", "last"]);
    const filters = ["sensors/#", `${device.inbox}/#/b`, "$share/group/a"];
    for (const [index, code] of [0x87, 0x8f, 0x9e].entries())
      expect(await sensor.subscribe(filters[index])).toBe(code);
  });

  test("MQTT 3.1.1 stays connected through a refusal, and the logged command allows the topic", async () => {
    await site.system.api.call("PUT /roles/:name", {
      name: "narrow",
      body: { publish: ["kept/#"], subscribe: [] },
    });
    const device = await site.device({ role: "narrow" });
    const sensor = await site.sensor(device, { protocolVersion: 4 });
    const [topic, filter] = [`tele/${device.name}/SENSOR`, "Küche 1/+/#"];
    for (const payload of numbers(3)) await sensor.publish(topic, payload);
    expect(await sensor.subscribe(filter)).toBe(0x80);
    const lines = [await site.relay.logged({ topic }), await site.relay.logged({ filter })];
    expect(site.relay.log.filter((line) => line.topic === topic)).toHaveLength(1);
    expect(lines[0].allow).toBe(`edgeseal role allow --client ${device.name} --publish 'tele/{client}/#'`);
    for (const { allow } of lines) await site.shell(allow);
    const { items } = await site.system.api.call("GET /roles");
    expect(items.find(({ name }) => name === "narrow")).toMatchObject({
      publish: ["kept/#", "tele/{client}/#"],
      subscribe: [filter],
    });
    await until(async () => (await sensor.subscribe(filter)) === 1, "the worker to hear of the role");
    await sensor.publish(topic, "allowed");
    expect(await site.texts(device)).toEqual(["allowed"]);
  });

  test("a burst far over the relay's window is held back, and none of it is lost even at QoS 0", async () => {
    const device = await site.device();
    const sensor = await site.sensor(device, { protocolVersion: 3 });
    sensor.send(
      ...numbers(3000).map((payload) => ({ cmd: "publish", topic: device.topic, payload, qos: 0 })),
    );
    await sensor.disconnect();
    expect(await site.texts(device, 3000)).toEqual(numbers(3000));
  });

  test("MQTT 5's properties pass from sensor to sensor, and into the log", async () => {
    const device = await site.device({ role: "app" });
    const sensor = await site.sensor(device);
    await sensor.subscribe(`sensors/${device.name}/+`, 0, {}, { subscriptionIdentifier: 7 });
    const properties = {
      contentType: "text/csv",
      userProperties: { unit: "°C", tag: ["a", "b"] },
      responseTopic: "answers/1",
      correlationData: Buffer.of(0, 255),
      payloadFormatIndicator: true,
    };
    await sensor.publish(device.topic, "1", {
      properties: { ...properties, messageExpiryInterval: 900, topicAlias: 1 },
    });
    await sensor.publish("", "2", { properties: { topicAlias: 1 } });
    const first = await sensor.next("publish");
    expect(first).toMatchObject({ qos: 0, properties: { ...properties, subscriptionIdentifier: 7 } });
    expect(first.properties.messageExpiryInterval / 900).toBeCloseTo(1, 0);
    expect(await site.logged(device)).toMatchObject([
      { contentType: "text/csv", headers: { unit: "°C" }, expiresAt: expect.any(String) },
      { topic: device.topic, text: "2" },
    ]);
  });

  test("filters that overlap give a message once, at the highest QoS", async () => {
    const device = await site.device();
    const sensor = await site.sensor(device);
    await sensor.subscribe(`commands/${device.name}/#`, 0, {}, { subscriptionIdentifier: 1 });
    await sensor.subscribe(`commands/${device.name}/+`, 1, {}, { subscriptionIdentifier: 2 });
    await site.app.publish(device.inbox, "toggle");
    await site.app.publish(`${device.inbox}/b`, "the end");
    expect(await sensor.next("publish")).toMatchObject({
      qos: 1,
      properties: { subscriptionIdentifier: [1, 2] },
    });
    expect(await sensor.receive(1)).toEqual(["the end"]);
  });

  test("retained messages come at each SUBSCRIBE, unless its options say otherwise", async () => {
    const device = await site.device({ role: "app" });
    const sensor = await site.sensor(device, PERSISTENT);
    await sensor.publish(device.topic, "kept", { retain: true });
    for (const _ of numbers(2)) {
      await sensor.subscribe(device.topic, 1);
      expect(await sensor.next("publish")).toMatchObject({ retain: true, payload: Buffer.from("kept") });
    }
    const picky = await site.sensor(device, { clientId: "picky" });
    await picky.subscribe(device.topic, 0, { rh: 2, nl: true, rap: true });
    await picky.publish(device.topic, "its own");
    await site.app.publish(device.topic, "live", { retain: true });
    expect(await picky.next("publish")).toMatchObject({ retain: true, payload: Buffer.from("live") });
    expect(await sensor.receive(1)).toEqual(["its own"]);
    expect(await sensor.next("publish")).toMatchObject({ retain: false, payload: Buffer.from("live") });
  });

  test("a slow subscriber gets no more than it asked for, and holds up no other connection of its client", async () => {
    const device = await site.device();
    const slow = await site.sensor(device, { properties: { receiveMaximum: 2, maximumPacketSize: 200 } });
    const quick = await site.sensor(device, { clientId: "quick" });
    for (const sensor of [slow, quick]) await sensor.subscribe(device.inbox);
    const payloads = ["x".repeat(200), ...numbers(600)];
    await Promise.all(payloads.map((payload) => site.app.publish(device.inbox, payload)));
    expect(await quick.receive(601)).toEqual(payloads);
    await slow.ping();
    expect(slow.inbox).toHaveLength(2);
    expect(await slow.receive(600)).toEqual(numbers(600));
    await site.relay.logged({ client: device.name, topic: device.inbox });
  });
}
