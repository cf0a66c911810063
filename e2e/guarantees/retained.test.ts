// Who is charged for a retained message, which of two stands, and that a subscriber gets them all.
import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { clearRetained, retainedUnder } from "../support/retained.ts";
import { upTo, useSystem } from "../support/sdk-fixture.ts";

const IN_MEMORY = { storage: "memory" } as const;
const HOUR_MS = 3_600_000;

describe("with a quota that has room for one message", () => {
  const { system, add } = useSystem({ env: { EDGESEAL_MAX_RETAINED: "100KiB" } });

  test.each(["owner", "stranger", "operator"])(
    "a topic that the %s clears is no longer charged",
    async (who) => {
      const owner = await add(`cleared-by-${who}`, "app", IN_MEMORY);
      const retain = (level: string) =>
        owner.publish(`${who}/${level}`, randomBytes(80_000), { retain: true });
      await retain("first");
      await expect(retain("second")).rejects.toMatchObject({ code: "retained_full" });

      if (who === "operator") await system.cli(["retained", "clear", `${who}/#`]);
      else await clearRetained(who === "owner" ? owner : await add(who, "app", IN_MEMORY), `${who}/first`);
      await retain("second");
      await expect(retain("third")).rejects.toMatchObject({ code: "retained_full" });
    },
  );
});

describe("with the usual quota", () => {
  const { system, add, logged } = useSystem({ env: { EDGESEAL_MAX_RATE: "100000000" } });

  test("an old backlog is logged, and leaves the newer value standing, through a restart too", async () => {
    const [live, late] = [await add("live", "app", IN_MEMORY), await add("late", "app", IN_MEMORY)];
    const standing = async () => (await retainedUnder(live, "tank")).map((message) => message.text());
    const upload = (client: typeof live, text: string) =>
      client.publish("tank/level", text, { retain: true, timeMs: Date.now() - HOUR_MS });
    await live.publish("tank/level", "new", { retain: true });
    await upload(late, "another's backlog");
    await upload(live, "its own backlog");
    expect(await standing()).toEqual(["new"]);

    await system.kill("worker", "SIGTERM");
    await upload(late, "more backlog");
    expect(await standing()).toEqual(["new"]);
    expect(await logged("tank/level")).toHaveLength(4);
  });

  test("a device whose clock is a year ahead does not pin a topic", async () => {
    const [wrong, right] = [await add("wrong", "app", IN_MEMORY), await add("right", "app", IN_MEMORY)];
    await wrong.publish("door/state", "from the future", {
      retain: true,
      timeMs: Date.now() + 365 * 24 * HOUR_MS,
    });
    await right.publish("door/state", "now", { retain: true });
    expect((await retainedUnder(right, "door")).map((message) => message.text())).toEqual(["now"]);
  });

  test("a subscription to over 100,000 retained topics gets them all, in order of topic", async () => {
    const client = await add("shelves", "app", { ...IN_MEMORY, outbox: { messages: 200_000 } });
    const topics = upTo(101_000).map((index) => `stock/${index}`);
    await Promise.all(topics.map((topic) => client.publish(topic, "1", { retain: true })));
    const given = (await retainedUnder(client, "stock")).map(({ topic }) => topic);
    expect(given.length).toBe(topics.length);
    expect(topics.sort().find((topic, index) => given[index] !== topic)).toBeUndefined();
  });
});
