// More retained topics than an inbox or an outbox holds by default, with no limit lowered.
import { expect, test } from "vitest";
import { retainedUnder } from "../support/retained.ts";
import { upTo, useSystem } from "../support/sdk-fixture.ts";

const TOPICS = 120_000;

const { system, add } = useSystem({ env: { EDGESEAL_MAX_RATE: "100000000" } });

test("a subscriber gets over 100,000 retained topics in order, and one command clears them", async () => {
  const client = await add("shelves", "app", { storage: "memory", outbox: { messages: TOPICS } });
  const topics = upTo(TOPICS).map((index) => `stock/${index}`);
  await Promise.all(topics.map((topic) => client.publish(topic, "1", { retain: true })));

  const given = (await retainedUnder(client, "stock")).map(({ topic }) => topic);
  expect(given.length).toBe(TOPICS);
  expect(topics.sort().find((topic, index) => given[index] !== topic)).toBeUndefined();

  const { lines } = await system.cli(["retained", "clear", "stock/+", "--json"]);
  expect(lines).toEqual([{ cleared: TOPICS }]);
  expect((await retainedUnder(client, "stock")).length).toBe(0);
});
