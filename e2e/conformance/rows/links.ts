// Links that are cut, dead, slow or tampered with, and servers that are killed.
import { expect } from "vitest";
import { noticeFrame } from "../../../proto/ts/frames.ts";
import { wire } from "../../../proto/ts/wire.ts";
import { keepSending } from "../../support/rotation.ts";
import { until } from "../../support/system.ts";
import { DATA, replaceNext } from "../frames.ts";
import { numbers, type Row, type SystemRow } from "../scene.ts";

export const linkRows: Row[] = [
  {
    id: "tampered",
    title: "a frame that is withheld, altered or repeated costs no message, and doubles none",
    async run(scene) {
      const relay = await scene.filterFrames();
      const device = await scene.start(await scene.credential({ role: "app" }));
      await device.call("subscribe", { filter: scene.topic, durable: true });
      const faults = [
        ["up", () => []],
        ["down", () => []],
        ["down", (frame) => [frame.with(20, frame[20] ^ 1)]],
        ["down", (frame) => [frame, frame]],
      ] as const;
      for (const [index, [way, replace]] of faults.entries()) {
        const replaced = replaceNext(relay, way, DATA, replace);
        await device.call("publish", { topic: scene.topic, payload: index });
        await replaced;
        await device.received(index + 1);
      }
      await scene.expectLogged(device, numbers(4));
      expect(await device.received(5)).toEqual([...numbers(4), "the end"]);
    },
  },
  {
    id: "notices",
    title: "no notice, which anyone can forge, makes it give up its secret or a message",
    async run(scene) {
      const relay = await scene.filterFrames();
      const device = await scene.start(await scene.credential());
      const reasons = ["REVOKED", "UNKNOWN_CLIENT", "BUSY", "SESSION_LOST"];
      for (const payload of reasons) {
        const replaced = replaceNext(relay, "up", DATA, (_frame, socket) => {
          socket.send(noticeFrame({ reason: wire.Reason[`REASON_${payload}`], retryAfterMs: 50 }));
          return [];
        });
        await device.call("publish", { topic: scene.topic, payload });
        await replaced;
      }
      await scene.expectLogged(device, reasons);
    },
  },
  {
    id: "backoff",
    title: "it waits between attempts to reconnect",
    async run(scene) {
      const device = await scene.start(await scene.credential());
      const [before, cutAtMs] = [scene.link.attempts, performance.now()];
      scene.link.down();
      await until(() => scene.link.attempts >= before + 5, "five attempts");
      // Five delays with full jitter are this short less than once in a million runs, and load only lengthens them.
      expect(performance.now() - cutAtMs).toBeGreaterThan(250);
      scene.link.up();
      await scene.expectLogged(device, []);
    },
  },
  {
    id: "jitter",
    title: "devices that lose their link together draw different delays, under a cap",
    needs: ["events"],
    async run(scene) {
      const access = await scene.credential();
      const fleet = [await scene.start(access), await scene.start(access, { folder: `${scene.folder}.2` })];
      scene.link.down();
      const delaysOf = async (device) =>
        (await device.events("status", 5, { state: "waiting" }))
          .slice(0, 5)
          .map(({ retry }) => Number(retry));
      const [one, other] = await Promise.all(fleet.map(delaysOf));
      expect(one).not.toEqual(other);
      expect(Math.max(...one, ...other)).toBeLessThanOrEqual(3000);
    },
  },
  {
    id: "dead-link",
    title: "a link that dies with no close is given up, and what was sent into it arrives once",
    async run(scene) {
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      await device.call("subscribe", { filter: scene.inbox });
      scene.link.stall();
      await peer.publish(scene.inbox, "down");
      await device.call("publish", { topic: scene.topic, payload: "up" });
      await scene.expectLogged(device, ["up"]);
      expect(await device.received(1)).toEqual(["down"]);
    },
  },
  {
    id: "cut-links",
    title: "through cut after cut, each message passes once and in order, both ways",
    needs: ["outbox"],
    async run(scene) {
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      await device.call("subscribe", { filter: scene.inbox, durable: true });
      for (const round of [0, 1, 2]) {
        const payloads = numbers(30, 30 * round);
        const sent = Promise.all(payloads.map((payload) => peer.publish(scene.inbox, payload)));
        // In turn, the messages and ACKs are lost, and the receipts and deliveries.
        scene.link.hold(round % 2 ? "client" : "gateway");
        await scene.save(device, payloads);
        await sent;
        scene.link.cut();
        await scene.logged(30 * round + 1);
      }
      await scene.expectLogged(device, numbers(90));
      await peer.publish(scene.inbox, "90");
      expect(await device.received(91)).toEqual(numbers(91));
    },
  },
  {
    id: "slow-link",
    title: "on a slow link the outbox stays within its limit, and the caller can tell",
    needs: ["outbox", "events"],
    async run(scene) {
      const [outbox, size] = [262_144, 16_384];
      const device = await scene.start(await scene.credential(), { outbox });
      scene.link.bytesPerSecond = size;
      const accepted: string[] = [];
      let code: string | undefined;
      while (!code && accepted.length < 200) {
        const payload = `${accepted.length}`.padEnd(size, ".");
        code = await device.failure("enqueue", { topic: scene.topic, payload });
        if (!code) accepted.push(payload);
      }
      expect(code).toBe("outbox_full");
      const { count } = await device.call("pending");
      expect(Number(count)).toBeGreaterThan(0);
      expect(count * size).toBeLessThanOrEqual(outbox);
      scene.link.bytesPerSecond = Number.POSITIVE_INFINITY;
      await scene.expectLogged(device, accepted);
      expect(await device.call("pending")).toEqual({ count: "0" });
    },
  },
];

const killed = (service: "gateway" | "worker"): SystemRow => ({
  id: `killed-${service}`,
  title: `when the ${service} is killed in mid-stream, each message passes once and in order, both ways`,
  needs: ["outbox"],
  fault: (system) => system.kill(service),
  async run(scene) {
    const device = await scene.start(await scene.credential({ role: "app" }));
    await device.call("subscribe", { filter: scene.topic, durable: true });
    const stop = keepSending((payload) => scene.save(device, [payload]));
    await device.received(5);
    return async () => {
      const sent = await stop();
      await scene.expectLogged(device, sent);
      expect(await device.received(sent.length + 1)).toEqual([...sent, "the end"]);
      await device.close();
    };
  },
});

export const systemRows = [killed("gateway"), killed("worker")];
