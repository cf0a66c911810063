// Wills, keep-alive, and what a session keeps between connections.
import { expect, test } from "vitest";
import { numbers, PERSISTENT, type Site } from "./site.ts";

export function sessionTests(site: Site): void {
  test("a will is published unless the sensor says DISCONNECT", async () => {
    const device = await site.device();
    const withWill = (payload: string, fields = {}) =>
      site.sensor(device, { will: { topic: device.topic, payload, qos: 1, retain: true }, ...fields });
    await (await withWill("polite")).disconnect();
    await (await withWill("asked for")).disconnect({ reasonCode: 4 });
    await (await withWill("dropped")).drop();
    expect(await (await withWill("silent", { keepalive: 1 })).next("disconnect")).toMatchObject({
      reasonCode: 0x8d,
    });
    expect(await site.logged(device, 3)).toMatchObject(
      ["asked for", "dropped", "silent"].map((text) => ({ text, retain: true })),
    );
  });

  test("a delayed will is cancelled by a return, and published after its delay or at the session's end", async () => {
    const device = await site.device();
    const leave = async (payload: string, willDelayInterval: number, sessionExpiryInterval = 3600) => {
      const will = { topic: device.topic, payload, properties: { willDelayInterval } };
      await (await site.sensor(device, { clean: false, properties: { sessionExpiryInterval }, will })).drop();
    };
    await leave("cancelled", 600);
    await leave("delayed", 1);
    await site.logged(device, 1);
    await leave("expired", 600, 1);
    expect(await site.texts(device, 2)).toEqual(["delayed", "expired"]);
    expect((await site.sensor(device, PERSISTENT)).connack.sessionPresent).toBe(false);
  });

  test("a persistent session collects at QoS 1 and needs no new SUBSCRIBE, until a clean start", async () => {
    const device = await site.device();
    const [kept, live] = [device.inbox, `${device.inbox}/live`];
    const logIn = (clean = false) => site.sensor(device, { protocolVersion: 4, clean });
    const first = await logIn();
    await first.subscribe(kept, 1);
    await first.subscribe(live, 0);
    await site.app.publish(kept, "unacknowledged");
    const { messageId } = await first.next("publish");
    await first.drop();
    await site.untilPresence(device, false);
    await site.app.publish(live, "stale", { retain: true });
    await Promise.all(numbers(50).map((payload) => site.app.publish(kept, payload)));

    const second = await logIn();
    expect(second.connack.sessionPresent).toBe(true);
    expect(await second.next("publish")).toMatchObject({ messageId, dup: true });
    second.send({ cmd: "puback", messageId });
    expect(await second.receive(50)).toEqual(numbers(50));
    await site.app.publish(live, "fresh");
    expect(await second.receive(1)).toEqual(["fresh"]);
    await second.disconnect();

    await site.app.publish(kept, "given up");
    await (await logIn(true)).disconnect();
    const third = await logIn();
    expect(third.connack.sessionPresent).toBe(false);
    await third.subscribe(kept, 1);
    await site.app.publish(kept, "new");
    expect(await third.receive(1)).toEqual(["new"]);
  });

  test("a second persistent session with the same filter takes nothing from the first", async () => {
    const device = await site.device();
    const first = await site.sensor(device, PERSISTENT);
    await first.subscribe(device.inbox);
    await first.disconnect();
    await site.app.publish(device.inbox, "for the first");
    const second = await site.sensor(device, { ...PERSISTENT, clientId: "second" });
    await second.subscribe(device.inbox);
    await site.app.publish(device.inbox, "for both");
    expect(await second.receive(1)).toEqual(["for both"]);
    expect(await (await site.sensor(device, PERSISTENT)).receive(2)).toEqual(["for the first", "for both"]);
  });

  test.for(["reconnection", "kill -9"])(
    "QoS 2 is exactly once both ways, with a %s at each step",
    async (fault) => {
      const device = await site.device();
      const flags = ["--buffer", site.newFolder()];
      let relay = fault === "kill -9" ? await site.startRelay(undefined, flags) : site.relay;
      let sensor = await site.sensor(device, PERSISTENT, relay);
      const interrupt = async () => {
        if (fault === "kill -9")
          relay = await relay.stop("SIGKILL").then(() => site.startRelay(undefined, flags));
        else await sensor.drop();
        sensor = await site.sensor(device, PERSISTENT, relay);
        expect(sensor.connack.sessionPresent).toBe(true);
      };
      const up = { cmd: "publish", topic: device.topic, payload: "up", qos: 2, messageId: 9 };
      await sensor.subscribe(device.inbox, 2);
      await site.app.publish(device.inbox, "down");
      const { messageId } = await sensor.next("publish");
      sensor.send(up);
      await sensor.next("pubrec");

      await interrupt();
      expect(await sensor.next("publish")).toMatchObject({ messageId, dup: true, qos: 2 });
      sensor.send({ ...up, dup: true }, { cmd: "pubrec", messageId, reasonCode: 0 });
      await sensor.next("pubrec");
      await sensor.next("pubrel");
      sensor.send({ cmd: "pubrel", messageId: 9, reasonCode: 0 });
      expect(await sensor.next("pubcomp")).toMatchObject({ reasonCode: 0 });

      await interrupt();
      expect(await sensor.next("pubrel")).toMatchObject({ messageId });
      sensor.send({ cmd: "pubcomp", messageId, reasonCode: 0 }, { ...up, payload: "same id" });
      await site.app.publish(device.inbox, "the end");
      expect(await sensor.receive(1)).toEqual(["the end"]);
      expect(await site.texts(device, 2)).toEqual(["up", "same id"]);
    },
  );

  test("a relay that is stopped says so, and publishes the wills", async () => {
    const [relay, device] = [await site.startRelay(), await site.device()];
    const sensor = await site.sensor(device, { will: { topic: device.topic, payload: "gone" } }, relay);
    expect((await relay.stop()).status).toBe(0);
    expect(await sensor.next("disconnect")).toMatchObject({ reasonCode: 0x8b });
    expect(await site.texts(device, 1)).toEqual(["gone"]);
  });
}
