// What befalls devices in the field: crashes, backups, backlogs, wrong clocks and stuck programs.
import { cpSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { until } from "../../support/system.ts";
import { wrongClock } from "../../support/wrong-clock.ts";
import { numbers, type Row, type Scene } from "../scene.ts";

const YEAR_MS = 365 * 86_400_000;
const PATIENT_MS = 600_000;

/** The scene's drivers believe that it is 20 years earlier, until the returned function is called. */
async function setClockBack(scene: Scene): Promise<() => void> {
  const file = `${scene.folder}.wrong`;
  Object.assign(scene.env, await wrongClock(file));
  return () => rmSync(file);
}

export const deviceRows: Row[] = [
  {
    id: "frozen",
    title: "a process that is frozen until its session ends misses nothing when it wakes",
    async run(scene) {
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      await device.call("subscribe", { filter: scene.inbox, durable: true });
      await device.call("publish", { topic: scene.topic, payload: "before" });
      let offline = false;
      await peer.subscribe(`$events/${scene.name}/offline`, () => {
        offline = true;
      });
      device.signal("SIGSTOP");
      await Promise.all(numbers(20).map((payload) => peer.publish(scene.inbox, payload)));
      await until(() => offline, "the worker to end the session");
      device.signal("SIGCONT");
      await scene.expectLogged(device, ["before"]);
      await peer.publish(scene.inbox, "20");
      expect(await device.received(21)).toEqual(numbers(21));
    },
  },
  {
    id: "crash",
    title: "what was saved survives kill -9, and a start with no network adds to it",
    needs: ["outbox"],
    async run(scene) {
      const access = await scene.credential();
      const first = await scene.start(access);
      await scene.save(first, numbers(10));
      // The worker stores these, but the receipts never come.
      scene.link.hold("gateway");
      await scene.save(first, numbers(10, 10));
      await first.kill();
      scene.link.down();
      const second = await scene.start(access);
      await scene.save(second, numbers(10, 20));
      await second.kill();
      const third = await scene.start(access);
      scene.link.up();
      await scene.expectLogged(third, numbers(30));
      await third.close();
    },
  },
  {
    id: "restored",
    title: "a device that is restored from a backup, or wiped, repeats nothing and loses nothing new",
    needs: ["outbox"],
    async run(scene) {
      const [access, backup] = [await scene.credential(), `${scene.folder}.backup`];
      const first = await scene.start(access);
      scene.link.down();
      await scene.save(first, ["in the backup"]);
      await first.close();
      cpSync(scene.folder, backup, { recursive: true });
      scene.link.up();
      const run = async (payload: string, count: number) => {
        const device = await scene.start(access);
        await scene.save(device, [payload]);
        await scene.logged(count);
        await device.close();
        rmSync(scene.folder, { recursive: true });
      };
      await run("after the backup", 2);
      cpSync(backup, scene.folder, { recursive: true });
      await run("restored", 3);
      await scene.expectLogged(await scene.start(access), ["in the backup", "after the backup", "restored"]);
    },
  },
  {
    id: "backlog",
    title: "a backlog goes oldest first and once, and does not overwrite a newer latest value",
    needs: ["outbox"],
    async run(scene) {
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      scene.link.down();
      await scene.save(device, numbers(150), { retain: true });
      // Ages are compared, so this must be younger by more than the backlog's time on the way.
      await sleep(3000);
      await peer.publish(scene.topic, "newest", { retain: true });
      scene.link.up();
      await scene.expectLogged(device, numbers(150));
      const latest = await new Promise((resolve) => peer.subscribe(scene.topic, resolve));
      expect([latest.text(), latest.retained]).toEqual(["newest", true]);
    },
  },
  {
    id: "wrong-clock",
    title: "with a clock that is years off, nothing is refused and both times are kept",
    async run(scene) {
      await setClockBack(scene);
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      await device.call("publish", { topic: scene.topic, payload: "up", ttl: PATIENT_MS });
      const [{ time, receivedAt }] = await scene.logged(1);
      expect((Date.parse(receivedAt) - Date.parse(time)) / YEAR_MS).toBeCloseTo(20);
      await device.call("subscribe", { filter: scene.inbox });
      await peer.publish(scene.inbox, "down", { ttlMs: PATIENT_MS });
      expect(await device.received(1)).toEqual(["down"]);
    },
  },
  {
    id: "clock-set",
    title: "when that clock is set right, only its true age expires a message",
    needs: ["outbox", "ttl"],
    async run(scene) {
      const setRight = await setClockBack(scene);
      const device = await scene.start(await scene.credential());
      scene.link.down();
      await scene.save(device, ["patient"], { ttl: PATIENT_MS });
      await scene.save(device, ["hasty"], { ttl: 1000 });
      await sleep(1100);
      setRight();
      scene.link.up();
      await scene.expectLogged(device, ["patient"]);
    },
  },
  {
    id: "expiry-told",
    title: "a message that expires in the outbox or the inbox is reported",
    needs: ["outbox", "ttl", "events", "ids"],
    async run(scene) {
      const [device, peer] = [await scene.start(await scene.credential()), await scene.peer()];
      await device.call("subscribe", { filter: scene.inbox, durable: true });
      scene.link.down();
      const { id } = await device.call("enqueue", { topic: scene.topic, payload: "stale", ttl: 1000 });
      await peer.publish(scene.inbox, "stale", { ttlMs: 3000 });
      await sleep(3100);
      scene.link.up();
      expect(await device.events("refused")).toMatchObject([{ id, code: "expired" }]);
      expect((await device.events("loss"))[0]).toMatchObject({ filter: scene.inbox, expired: "1" });
    },
  },
  {
    id: "late-command",
    title: "a command whose time ran out while the device was off never reaches it",
    async run(scene) {
      const [access, peer] = [await scene.credential(), await scene.peer()];
      const first = await scene.start(access);
      await first.call("subscribe", { filter: scene.inbox, durable: true });
      await first.kill();
      await peer.publish(scene.inbox, "stale", { ttlMs: 3000 });
      await peer.publish(scene.inbox, "fresh", { ttlMs: PATIENT_MS });
      await sleep(3100);
      const second = await scene.start(access);
      await second.call("subscribe", { filter: scene.inbox, durable: true });
      expect(await second.received(1)).toEqual(["fresh"]);
    },
  },
  {
    id: "stuck-handler",
    title: "a subscriber that stops reading holds up no other, and acknowledges nothing unread",
    async run(scene) {
      const [access, peer] = [await scene.credential(), await scene.peer()];
      const stuck = await scene.start(access);
      await stuck.call("subscribe", { filter: scene.inbox, durable: true, stall: true });
      // More than the worker's window.
      const payloads = numbers(1200);
      const seen: string[] = [];
      await peer.subscribe(scene.inbox, (message) => seen.push(message.text()));
      await Promise.all(payloads.map((payload) => peer.publish(scene.inbox, payload)));
      await until(() => seen.length === payloads.length, "the other subscriber to get them all");
      expect(await stuck.received(1)).toEqual(["0"]);
      await stuck.kill();
      const next = await scene.start(access);
      await next.call("subscribe", { filter: scene.inbox, durable: true });
      expect(await next.received(payloads.length)).toEqual(payloads);
    },
  },
  {
    id: "twins",
    title: "two processes with one identity both work, and neither throws the other off",
    async run(scene) {
      const [access, peer] = [await scene.credential(), await scene.peer()];
      const twins = [await scene.start(access), await scene.start(access, { folder: `${scene.folder}.2` })];
      for (const twin of twins) await twin.call("subscribe", { filter: scene.inbox });
      for (const payload of numbers(20)) {
        await twins[Number(payload) % 2].call("publish", { topic: scene.topic, payload });
        await scene.logged(Number(payload) + 1);
      }
      await peer.publish(scene.inbox, "to both");
      for (const twin of twins) expect(await twin.received(1)).toEqual(["to both"]);
      await scene.expectLogged(twins[0], numbers(20));
      // A fight would cost a connection at each turn. A starved process may lose one or two.
      expect(scene.link.attempts).toBeLessThan(10);
    },
  },
];
