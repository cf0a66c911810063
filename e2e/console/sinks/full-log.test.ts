import { expect, test } from "vitest";
import { until } from "../../support/system.ts";
import { startReceiver } from "../../support/webhook-receiver.ts";
import { addSink, app, logged, numbers, sinkNamed, system, useSystem } from "./fixture.ts";

// With an archive, a skipping sink has no gap: see e2e/guarantees/archive.test.ts.
useSystem({ flags: ["--archive", "none"], env: { EDGESEAL_LOG_SIZE: "2MB" } });

test("behind a full log with no archive, a blocking sink holds senders back and loses nothing, and a skipping one counts its gap", async () => {
  const [blocking, skipping] = [await startReceiver(), await startReceiver()];
  const settings = { type: "webhook", filter: "bulk", start: "now" } as const;
  const blocks = await addSink("blocks", { ...settings, url: blocking.url, whenBehind: "block" });
  const skips = await addSink("skips", { ...settings, url: skipping.url });
  const heldBack = async () =>
    (await system.api.call("GET /stats")).faults.some(({ code }) => code === "holding_back");
  const send = (number: number) => app.enqueue("bulk", `${number} `.padEnd(40_000));
  const taken = ({ messages }: typeof blocking) => messages.map(({ text = "" }) => Number(text));

  await Promise.all(numbers(0, 150).map(send));
  await until(heldBack, "senders to be held back");
  await send(150);
  await until(async () => (await sinkNamed("blocks"))?.lagMs > 3000, "time to pass");
  expect(app.pending).toBeGreaterThan(0);

  blocking.secret = blocks.secret;
  await until(() => blocking.messages.length >= 151, "the blocking sink to drain");
  expect(taken(blocking)).toEqual(numbers(0, 151));
  // All of them must go, since the skipping sink still has whatever it read before the log was trimmed.
  await until(async () => {
    await app.publish("filler", new Uint8Array(200_000));
    return (await logged("bulk")).length === 0;
  }, "the log to be trimmed");
  await send(151);
  skipping.secret = skips.secret;
  await until(() => taken(skipping).includes(151), "the skipping sink to catch up");
  expect(taken(skipping).length).toBeLessThan(152);
  expect(taken(skipping)).toEqual(numbers(0, 152).filter((number) => taken(skipping).includes(number)));
  await until(async () => (await sinkNamed("skips"))?.gaps > 0, "the gap to be counted");
  await until(async () => (await sinkNamed("blocks"))?.sent >= 152, "the blocking sink's count");
  expect(await sinkNamed("blocks")).toMatchObject({ gaps: 0, sent: 152 });
});
