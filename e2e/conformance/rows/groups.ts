// Enrolment from a group link.
import { expect } from "vitest";
import { loseConfirmation } from "../frames.ts";
import type { Row, Scene } from "../scene.ts";

/** The group has the scene's name. */
async function addGroup(scene: Scene, settings = {}): Promise<string> {
  const { link } = await scene.system.api.call("POST /groups", { body: { name: scene.name, ...settings } });
  return scene.link.reroute(link);
}

async function membersOf(scene: Scene): Promise<string[]> {
  const { items } = await scene.system.api.call("GET /clients", { query: { group: scene.name } });
  return items.map(({ name }) => name).sort();
}

export const groupRows: Row[] = [
  {
    id: "group-named",
    title: "a group link enrols under the name asked for, once, and never takes a name in use",
    needs: ["group"],
    async run(scene) {
      const [access, { name }] = [await addGroup(scene, { maxClients: 1 }), scene];
      await (await scene.start(access, { name })).close();
      expect(await scene.refusalOf(access, { name })).toBe("name_taken");
      expect(await scene.refusalOf(access, { name: `${name}-2` })).toBe("group_full");
      await scene.system.api.call("POST /groups/:name/revoke", { name });
      expect(await scene.refusalOf(access, { name: `${name}-3` })).toBe("group_closed");
      await scene.expectLogged(await scene.start(access, { name }), []);
      expect(await membersOf(scene)).toEqual([name]);
    },
  },
  {
    id: "group-generated",
    title: "with no name, each device gets one of its own, and keeps it",
    needs: ["group"],
    async run(scene) {
      const access = await addGroup(scene);
      const names: string[] = [];
      for (const folder of [scene.folder, `${scene.folder}.2`, scene.folder]) {
        const device = scene.spawn();
        const { name } = await device.call("connect", { access, folder });
        expect(name).toMatch(new RegExp(`^${scene.name}-[a-z2-7]{10}$`));
        await device.call("publish", { topic: `sensors/${name}/a`, payload: "" });
        await device.close();
        names.push(name);
      }
      expect(names[2]).toBe(names[0]);
      expect(await membersOf(scene)).toEqual(names.slice(0, 2).sort());
    },
  },
  {
    id: "group-lost-answer",
    title: "a device that crashes with its answer lost enrols once and not twice",
    needs: ["group"],
    async run(scene) {
      const relay = await scene.filterFrames();
      const access = await addGroup(scene);
      const lost = loseConfirmation(relay, "down");
      const first = scene.spawn();
      first.attempt("connect", { access, folder: scene.folder }).catch(() => {});
      const mend = await lost;
      await first.kill();
      mend();
      const second = scene.spawn();
      const { name } = await second.call("connect", { access, folder: scene.folder });
      await second.call("publish", { topic: `sensors/${name}/a`, payload: "" });
      expect(await membersOf(scene)).toEqual([name]);
    },
  },
  {
    id: "group-approval",
    title: "a device that awaits approval keeps its messages, through a crash, and sends them once approved",
    needs: ["group", "outbox", "events"],
    async run(scene) {
      const [access, { name }] = [await addGroup(scene, { needsApproval: true }), scene];
      const first = await scene.start(access, { name });
      await scene.save(first, ["early"]);
      await first.kill();
      const second = await scene.start(access, { name });
      await second.events("status", 1, { state: "waiting", code: "awaiting_approval" });
      expect(await scene.logged()).toEqual([]);
      await scene.system.api.call("POST /clients/:name/approve", { name });
      await scene.expectLogged(second, ["early"]);
    },
  },
];
