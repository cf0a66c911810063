// Capture times, batches and idempotency keys, with a real worker and consoles that are cut off or killed.
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { Api, type NewBatch } from "../../console/api/index.ts";
import { problemOf } from "../../console/test/problem-of.ts";
import { readAll } from "../../console/test/read-all.ts";
import { consoleKeys, keyOf } from "../../proto/ts/redis.ts";
import { upTo, useSystem } from "../support/sdk-fixture.ts";
import { startSecondConsole } from "../support/second-console.ts";
import { until } from "../support/system.ts";
import { untilLinked } from "../support/until-linked.ts";

const { system } = useSystem({ flags: ["--max-retained", "4KiB"] });
/** Only the worker can tell that this does not fit. */
const OVER_QUOTA = { text: "x".repeat(5000), retain: true };

const logged = (filter: string) => readAll(system.api, { filter });

type KeyedBatch = NewBatch & { idempotencyKey?: string };

/** Three messages, of which the worker refuses the second. */
function batchFor(topic: string): KeyedBatch {
  const messages = [{ text: "first" }, OVER_QUOTA, { text: "third" }].map((fields) => ({ topic, ...fields }));
  return { messages, idempotencyKey: topic };
}

const send = (api: Api, { idempotencyKey, ...body }: KeyedBatch) =>
  api.call("POST /messages/batch", { body, idempotencyKey });

async function expectOneCopy(topic: string, code = "retained_full") {
  const answer = await send(system.api, batchFor(topic));
  const stored = await logged(topic);
  expect(stored.map(({ text }) => text)).toEqual(["first", "third"]);
  expect(answer.items).toMatchObject([{ id: stored[0].id }, { refused: { code } }, { id: stored[1].id }]);
  return answer;
}

async function recordedKeys(): Promise<number> {
  const redis = system.redis();
  const hashes = await redis.keys(keyOf(consoleKeys.idempotencyKeys, "*"));
  const counts = await Promise.all(hashes.map((hash) => redis.hlen(hash)));
  redis.disconnect();
  return counts.reduce((sum, count) => sum + count, 0);
}

test("a message keeps its capture time, and a batch its order", async () => {
  const time = "2020-02-03T04:05:06.789+01:00";
  await system.api.call("POST /messages", { body: { topic: "order", text: "alone", time } });
  const messages = upTo(1000).map((index) => ({ topic: "order", text: `${index}`.padEnd(3000), time }));
  const { items } = await send(system.api, { messages });
  const stored = await logged("order");
  expect(new Set(stored.map(({ time, token }) => `${time} ${token}`))).toEqual(
    new Set(["2020-02-03T03:05:06.789Z admin"]),
  );
  expect(stored.slice(1).map(({ id, text }) => [id, Number(text)])).toEqual(
    items.map(({ id }, index) => [id, index]),
  );
});

test.each([
  [{ topic: "elsewhere" }, "forbidden"],
  [{ topic: `whole/${"t".repeat(300)}` }, "too_large"],
  [{ text: "x".repeat(300_000) }, "too_large"],
  [{ headers: { big: "x".repeat(9000) } }, "too_large"],
])("faulty message %# stops its whole batch", async (fault, code) => {
  const body = { name: `whole-${Date.now()}`, scopes: ["publish" as const], publish: ["whole/#"] };
  const api = new Api(system.consoleUrl, (await system.api.call("POST /tokens", { body })).token);
  const good = { topic: "whole/a", text: "" };
  const problem = await problemOf(send(api, { messages: [good, { ...good, ...fault }] }));
  expect(problem).toMatchObject({ code, detail: expect.stringMatching(/^messages\[1\]: /) });
  await send(api, { messages: [{ topic: "whole/marker", text: "" }] });
  expect(await logged("whole/a")).toEqual([]);
});

test("a key publishes once, and belongs to its token and its request", async () => {
  const body = { topic: "once", json: { on: true } };
  const publish = (api: Api, fields = {}) =>
    api.call("POST /messages", { body: { ...body, ...fields }, idempotencyKey: "order-17" });
  const first = await publish(system.api);
  const byHeader = await fetch(system.api.url("POST /messages", { body }), {
    method: "POST",
    headers: {
      authorization: `Bearer ${system.adminToken}`,
      "content-type": "application/json",
      "idempotency-key": "order-17",
    },
    body: JSON.stringify(body),
  });
  expect([byHeader.status, await byHeader.json()]).toEqual([201, first]);
  expect(await problemOf(publish(system.api, { json: 2 }))).toMatchObject({
    status: 422,
    code: "key_reused",
  });
  const { token } = await system.api.call("POST /tokens", { body: { name: "shop", scopes: ["publish"] } });
  const other = await publish(new Api(system.consoleUrl, token));
  expect((await logged("once")).map(({ id }) => id)).toEqual([first.id, other.id]);
});

test("a refusal that published nothing leaves its key free", async () => {
  const publish = (fields: object) =>
    system.api.call("POST /messages", { body: { topic: "refused", ...fields }, idempotencyKey: "refused" });
  const refused = publish(OVER_QUOTA);
  expect(await problemOf(refused)).toMatchObject({ status: 409, code: "retained_full" });
  await publish({ text: "smaller" });
  expect(await logged("refused")).toHaveLength(1);
});

test("200 keys, each sent at once to two consoles twice, are each published once", async () => {
  const { api } = await startSecondConsole(system, "none");
  const ids = await Promise.all(
    upTo(200).map(async (index) => {
      const input = { body: { topic: "race", json: index }, idempotencyKey: `race-${index}` };
      const answers = await Promise.all(
        [api, system.api, api, system.api].map((to) => to.call("POST /messages", input)),
      );
      expect(answers).toEqual(Array(4).fill(answers[0]));
      return answers[0].id;
    }),
  );
  const stored = await logged("race");
  expect(stored.sort((a, b) => Number(a.text) - Number(b.text)).map(({ id }) => id)).toEqual(ids);
  expect(await logged("$events/+/gap")).toEqual([]);
});

test("a retry overtakes a first try that is stuck at another console, and spoils none of its neighbours", async () => {
  const { api, link } = await startSecondConsole(system, "none");
  const release = link.hold("client");
  const before = await recordedKeys();
  const neighbour = send(api, batchFor("neighbour"));
  await until(async () => (await recordedKeys()) === before + 1, "the neighbour's key");
  const first = send(api, batchFor("stuck"));
  await until(async () => (await recordedKeys()) === before + 2, "the key");
  const answer = await expectOneCopy("stuck");
  release();
  expect(await first).toEqual(answer);
  expect(await neighbour).toEqual(await expectOneCopy("neighbour"));
  await expectOneCopy("stuck");
});

test("a retry after no_receipt gets the first try's outcome", async () => {
  const { api, link } = await startSecondConsole(system, "none");
  link.reachable = false;
  link.stall();
  expect(await problemOf(send(api, batchFor("late")))).toMatchObject({ status: 504, code: "no_receipt" });
  const retry = send(api, batchFor("late"));
  link.up();
  link.cut();
  expect(await retry).toEqual(await expectOneCopy("late"));
});

/** Leaves the batch's key recorded and unsettled. */
async function killWhilePublishing(topic: string, when: "before it arrives" | "after it is stored") {
  const { api, link, kill } = await startSecondConsole(system, "none");
  const before = await recordedKeys();
  if (when === "before it arrives") link.stall();
  else link.hold("gateway");
  const failed = send(api, batchFor(topic)).catch((error) => error.message);
  await until(async () => (await recordedKeys()) > before, "the key");
  if (when === "after it is stored") await until(async () => (await logged(topic)).length === 2, "the batch");
  await kill();
  expect(await failed).toBe("fetch failed");
}

const MOMENTS = ["before it arrives", "after it is stored"] as const;

test("a batch whose console is killed before it arrives, or after it is stored, is published once", async () => {
  for (const when of MOMENTS) await killWhilePublishing(`killed/${when}`, when);
  await system.kill("worker");
  await untilLinked(system);
  for (const when of MOMENTS)
    expect(await expectOneCopy(`killed/${when}`)).toEqual(await expectOneCopy(`killed/${when}`));
});

test("a batch is published once even if the worker has forgotten its stream", async () => {
  await system.stop();
  // The limit holds only for streams that are new, so this begins with an empty store.
  rmSync(system.folder.root, { recursive: true });
  await system.start({ flags: ["--max-retained", "4KiB", "--max-streams", "1"] });
  for (const when of MOMENTS) {
    await killWhilePublishing(`forgotten/${when}`, when);
    // The first console has streams of its own, and this worker forgets one stream for the next.
    await send(system.api, { messages: [{ topic: "evict", text: "" }] });
    await expectOneCopy(`forgotten/${when}`, when === "after it is stored" ? "unavailable" : "retained_full");
  }
});
