// Invites, credentials, rotation and revocation.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { secretsIn } from "../../support/evidence.ts";
import { until } from "../../support/system.ts";
import { loseConfirmation } from "../frames.ts";
import type { Row } from "../scene.ts";

const LOST = { up: "confirmation", down: "answer" };

function contentsOf(folder: string): Buffer {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const files = entries.filter((entry) => entry.isFile());
  return Buffer.concat(files.map((file) => readFileSync(join(file.parentPath, file.name))));
}

const cutEnrolment = (way: "up" | "down"): Row => ({
  id: `invite-lost-${LOST[way]}`,
  title: `after a crash with the ${LOST[way]} lost, the next start finishes the enrolment`,
  needs: ["invite"],
  async run(scene) {
    const relay = await scene.filterFrames();
    const access = await scene.invite();
    const lost = loseConfirmation(relay, way);
    const first = scene.spawn();
    first.attempt("connect", { access, folder: scene.folder }).catch(() => {});
    const mend = await lost;
    await first.kill();
    mend();
    await scene.expectLogged(await scene.start(access), []);
  },
});

const cutRotation = (crash: boolean): Row => ({
  id: crash ? "rotation-crash" : "rotation",
  title: `a rotation whose answer is lost${crash ? " in a crash" : ""} leaves the new secret working, and not the old`,
  needs: ["invite"],
  async run(scene) {
    const relay = await scene.filterFrames();
    await (await scene.start(await scene.invite())).close();
    const folder = `${scene.folder}.old`;
    cpSync(scene.folder, folder, { recursive: true });
    let device = await scene.start("");
    await device.call("publish", { topic: scene.topic, payload: "before" });

    const lost = loseConfirmation(relay, "down");
    await scene.act("rotate");
    const mend = await lost;
    await scene.save(device, ["during"]);
    if (crash) await device.kill();
    mend();
    scene.link.cut();
    if (crash) device = await scene.start("");
    await scene.expectLogged(device, ["before", "during"]);

    const [{ code }] = await (await scene.start("", { folder })).events("status", 1, { state: "stopped" });
    expect(code).toBe("secret_replaced");
  },
});

export const accessRows: Row[] = [
  {
    id: "invite-once",
    title: "an invite enrols one device, which may pass it again or leave it out",
    needs: ["invite"],
    async run(scene) {
      const access = await scene.invite();
      for (const [payload, given] of Object.entries({ first: access, again: access, without: "" })) {
        const device = scene.spawn();
        expect(await device.call("connect", { access: given, folder: scene.folder })).toEqual({
          name: scene.name,
        });
        await device.call("publish", { topic: scene.topic, payload });
        await device.close();
      }
      expect(await scene.refusalOf(access)).toBe("invite_used");
      expect(await scene.refusalOf("")).toBe("not_enrolled");
      expect((await scene.logged()).map(({ text }) => text)).toEqual(["first", "again", "without"]);
    },
  },
  cutEnrolment("up"),
  cutEnrolment("down"),
  {
    id: "invite-anew",
    title: "a device that is invited again keeps its outbox",
    needs: ["invite", "outbox"],
    async run(scene) {
      const old = await scene.start(await scene.invite());
      scene.link.down();
      await scene.save(old, ["kept"]);
      await old.close();
      const { invite } = await scene.act("invite");
      scene.link.up();
      await scene.expectLogged(await scene.start(scene.link.reroute(invite)), ["kept"]);
    },
  },
  {
    id: "credential",
    title: "a credential works as an editor saves it, and its secret is never stored",
    async run(scene) {
      const credential = JSON.parse(await scene.credential());
      const device = await scene.start(
        `\ufeff${JSON.stringify(credential, null, 2)}\n`.replaceAll("\n", "\r\n"),
      );
      await scene.expectLogged(device, []);
      await device.close();
      expect(
        secretsIn(contentsOf(scene.folder), { secret: Buffer.from(credential.secret, "base64url") }),
      ).toEqual([]);
    },
  },
  {
    id: "suites",
    title: "the credential chooses the cipher suite",
    async run(scene) {
      for (const suite of ["ascon-aead128", "estate-twegift"]) {
        const name = `${scene.name}-${suite}`;
        const device = await scene.start(await scene.credential({ name, suite }), {
          folder: `${scene.folder}.${suite}`,
        });
        await device.call("publish", { topic: `sensors/${name}/a`, payload: suite });
        expect(await scene.logged(1, name)).toMatchObject([{ text: suite }]);
      }
    },
  },
  {
    id: "wrong-secret",
    title: "a wrong secret does not connect",
    async run(scene) {
      const credential = JSON.parse(await scene.credential());
      expect(await scene.refusalOf(JSON.stringify({ ...credential, secret: "A".repeat(43) }))).toBe(
        "unknown_client",
      );
    },
  },
  {
    id: "connect-errors",
    title: "a first connect says why it fails",
    needs: ["codes"],
    async run(scene) {
      const access = await scene.credential();
      expect(await scene.refusalOf(access.slice(0, -9))).toBe("bad_access");
      expect(await scene.refusalOf(JSON.stringify({ ...JSON.parse(access), suite: "estate-twegift" }))).toBe(
        "wrong_suite",
      );
      scene.link.down();
      expect(await scene.refusalOf(access)).toBe("unreachable");
    },
  },
  cutRotation(false),
  cutRotation(true),
  {
    id: "revocation",
    title: "a revoked client can neither publish nor connect",
    async run(scene) {
      const access = await scene.credential();
      const device = await scene.start(access);
      await scene.act("revoke");
      await until(() => device.failure("publish", { topic: scene.topic, payload: "racing" }), "a refusal");
      expect(await device.failure("publish", { topic: scene.topic, payload: "late" })).toBeDefined();
      expect(await scene.refusalOf(access)).toBeDefined();
      expect((await scene.logged()).map(({ text }) => text)).not.toContain("late");
    },
  },
  {
    id: "revocation-told",
    title: "a revoked client stops, and says why",
    needs: ["codes", "events"],
    async run(scene) {
      const access = await scene.credential();
      const device = await scene.start(access);
      await scene.act("revoke");
      expect(await device.events("status", 1, { state: "stopped" })).toMatchObject([{ code: "revoked" }]);
      expect(await device.failure("publish", { topic: scene.topic, payload: "late" })).toBe("revoked");
      expect(await scene.refusalOf(access)).toBe("revoked");
    },
  },
];
