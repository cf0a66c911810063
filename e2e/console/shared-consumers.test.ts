// console/test/consumers.test.ts has the rules. This shows that they hold through a console's crash.
import { expect, test } from "vitest";
import type { Api } from "../../console/api/index.ts";
import { useSystem } from "../support/sdk-fixture.ts";
import { startSecondConsole } from "../support/second-console.ts";

const { system, add } = useSystem();

test("claims outlive their console: one is acknowledged at another, and one lapses there", async () => {
  const name = "billing";
  const put = (ackWaitMs: number) =>
    system.api.call("PUT /consumers/:name", { name, body: { filter: "sensors/#", shared: true, ackWaitMs } });
  const read = async (api: Api, query = {}) => {
    const { items, cursor } = await api.call("GET /consumers/:name/messages", { name, query });
    return { texts: items.map(({ text }) => text), cursor };
  };
  const ack = (cursor: string) => system.api.call("POST /consumers/:name/ack", { name, body: { cursor } });
  const meter = await add("meter");
  for (const text of ["1", "2", "3"]) await meter.publish("sensors/meter/kwh", text);

  await put(3_600_000);
  const first = await startSecondConsole(system);
  const kept = await read(first.api, { limit: 1 });
  await first.kill();
  expect((await read(system.api)).texts).toEqual([]);
  await ack(kept.cursor);

  await put(500);
  const second = await startSecondConsole(system);
  expect((await read(second.api, { limit: 1 })).texts).toEqual(["2"]);
  await second.kill();
  expect((await read(system.api, { waitMs: 55_000 })).texts).toEqual(["2", "3"]);
});
