// What a replaced secret can still do, and who gets the messages that it has left in the buffer.
import { randomBytes } from "node:crypto";
import { expect, type TestContext, test } from "vitest";
import { nodePlatform } from "../../edge-client/src/node-platform.ts";
import { keyId } from "../../edge-client/src/protocol/handshake.ts";
import { DEFAULT_SUITE } from "../../proto/ts/suites.ts";
import { wire } from "../../proto/ts/wire.ts";
import { DATA, HELLO } from "../support/false-gateway.ts";
import { falseSession, falseWelcome, UNRECEIPTED } from "../support/false-worker.ts";
import { frameRelay } from "../support/frame-relay.ts";
import { until } from "../support/system.ts";
import type { Device, Site } from "./site.ts";

export function rotationTests(site: Site): void {
  async function rotate(device: Device): Promise<Device> {
    const { credential } = await site.system.api.call("POST /clients/:name/rotate", { name: device.name });
    return { ...device, secret: JSON.parse(credential).secret };
  }

  /** A relay behind a gateway that poses as the worker for the secrets in `known`, and notes what it reads. */
  async function behindImpostor({ onTestFinished }: TestContext) {
    const [link, device] = [await site.link(), await site.device()];
    const gateway = await frameRelay(link.url, onTestFinished);
    const ciphers = await nodePlatform.ciphers(DEFAULT_SUITE);
    const [known, read, sessions] = [[] as Buffer[], [] as string[], new Map()];
    gateway.up = (bytes, client) => {
      const frame = Buffer.from(bytes);
      const secret = frame[0] === HELLO && known.find((each) => frame.includes(Buffer.from(keyId(each))));
      if (secret)
        sessions.set(
          client,
          falseSession(frame, secret, ciphers, (answer) => client.send(answer)),
        );
      else if (sessions.has(client)) read.push(...sessions.get(client)(frame));
      else return [frame];
      return [];
    };
    return {
      link,
      gateway,
      device,
      known,
      read,
      relay: await site.startRelay(gateway.url, ["--buffer", site.newFolder()]),
    };
  }

  test("leftovers go to the secret that the worker names, not to one that a false worker admits", async (context) => {
    const { link, device, known, read, relay } = await behindImpostor(context);
    const sensor = await site.sensor(device, {}, relay);
    link.down();
    await sensor.publish(device.topic, "under the old");
    const unseen = await rotate(device);
    await until(async () => (await site.sensor(unseen)).code === 0, "the worker to hear of the rotation");
    link.up();
    await sensor.closed;

    known.push(randomBytes(32));
    const impostor = await site.sensor({ ...device, secret: known[0].toString("base64url") }, {}, relay);
    await impostor.publish(device.topic, "its own");
    await until(() => read.length > 0, "the false worker to read a message");
    // The worker has named a secret that this relay never sees.
    const renewed = await rotate(device);
    await until(async () => (await site.sensor(renewed, {}, relay)).code === 0, "the new secret to work");
    expect(await site.texts(device, 1)).toEqual(["under the old"]);
    expect(new Set(read)).toEqual(new Set(["its own"]));
    expect((await site.sensor(device, {}, relay)).code).toBe(0x86);
  });

  test.for(["before", "after"])(
    "a false worker cannot leave messages of its own to a secret that came %s it",
    async (when, context) => {
      const { gateway, device, known, relay } = await behindImpostor(context);
      if (when === "before") await (await site.sensor(device, {}, relay)).disconnect();
      known.push(randomBytes(32));
      const impostor = await site.sensor({ ...device, secret: known[0].toString("base64url") }, {}, relay);
      await impostor.publish(device.topic, UNRECEIPTED);
      const currentKeyId = keyId(Buffer.from(device.secret, "base64url"));
      const welcome = { refusal: wire.Reason.REASON_SECRET_REPLACED, currentKeyId };
      let refusals = 0;
      gateway.up = (frame, client) => {
        if (frame[0] !== HELLO || !Buffer.from(frame).includes(Buffer.from(keyId(known[0])))) return [frame];
        client.send(falseWelcome(frame, { secret: known[0] }, undefined, welcome));
        refusals++;
        return [];
      };
      await until(
        async () => (await site.sensor(device, {}, relay)).code === 0,
        "the real secret to work again",
      );
      await until(() => refusals > 0, "the false refusal");
      await (await site.sensor(device, {}, relay)).publish(device.topic, "real");
      // A relay that is stopped first sends all that it may.
      await relay.stop();
      expect(await site.texts(device, 1)).toEqual(["real"]);
    },
  );

  test("leftovers find the new secret when the old one's session is closed under them", async (context) => {
    const [gateway, device] = [
      await frameRelay(site.system.gatewayUrl, context.onTestFinished),
      await site.device(),
    ];
    const relay = await site.startRelay(gateway.url, ["--buffer", site.newFolder()]);
    const sensor = await site.sensor(device, {}, relay);
    let withheld = false;
    gateway.up = (frame) => {
      if (withheld || frame[0] !== DATA) return [frame];
      withheld = true;
      return [];
    };
    await sensor.publish(device.topic, "under the old");
    await until(() => withheld, "the message to be sent");
    const renewed = await rotate(device);
    await sensor.closed;
    await (await site.sensor(renewed, {}, relay)).disconnect();
    expect(await site.texts(device, 1)).toEqual(["under the old"]);
  });

  test.for(["nothing", "a restart"])(
    "a new password bars the old one offline, with %s before and after it",
    async (gap) => {
      const [link, device, folder] = [await site.link(), await site.device(), site.newFolder()];
      const start = () => site.startRelay(link.url, ["--buffer", folder]);
      let relay = await start();
      const pause = async () => {
        if (gap !== "nothing") relay = await relay.stop("SIGKILL").then(start);
      };
      await (await site.sensor(device, {}, relay)).disconnect();
      await site.untilPresence(device, false);
      await pause();
      const renewed = await rotate(device);
      await until(async () => (await site.sensor(renewed, {}, relay)).code === 0, "the new secret to work");
      link.down();
      await pause();
      expect((await site.sensor(device, {}, relay)).code).toBe(0x86);
      expect((await site.sensor(renewed, {}, relay)).code).toBe(0);
    },
  );
}
