import { expect, onTestFinished, test } from "vitest";
import { CREATE } from "../../../console/src/sinks/postgres.ts";
import { query, startPostgres } from "../../../console/test/destinations.ts";
import { until } from "../../support/system.ts";
import {
  addSink,
  app,
  deadLetters,
  failing,
  failingRepeatedly,
  numbers,
  publishAll,
  sinkNamed,
  system,
  untilDeadLetters,
  useSystem,
} from "./fixture.ts";

useSystem();

test("PostgreSQL gets each message once, through an outage, a crash of the console and a replay", async () => {
  const server = await startPostgres();
  onTestFinished(() => server.close());
  const stored = async () =>
    (await query(server.url, "SELECT value FROM edgeseal_messages WHERE topic = 'db/n' ORDER BY value")).map(
      ({ value }) => value,
    );
  const caughtUp = () => until(async () => (await sinkNamed("db"))?.lagMs === 0, "the sink to catch up");
  const settings = { type: "postgres", url: server.url, filter: "db/#" } as const;

  await publishAll("db/n", numbers(0, 1000));
  const { url } = await addSink("db", { ...settings, url: server.url.replace("word", "wrong") });
  expect(await failing("db")).toContain("password authentication failed");
  await addSink("db", settings);
  await caughtUp();
  await server.stop();
  await publishAll("db/n", numbers(1000, 1000));
  await failing("db");
  // The listed URL has no password, and stands for the stored one.
  expect(url).not.toContain("p%40ss");
  await addSink("db", { ...settings, url });
  await system.kill("console");
  await server.start();
  await caughtUp();
  expect(await stored()).toEqual(numbers(0, 2000));

  const awkward = [
    '"\\u0000"',
    "1e999999",
    "[".repeat(50_000) + "]".repeat(50_000),
    "'); DROP TABLE edgeseal_messages; --",
    Uint8Array.of(0, 255),
    "",
    '{"fine":1}',
  ];
  await Promise.all(
    awkward.map((payload, index) =>
      app.publish(`db/odd/${index}'`, payload, { headers: { "a\0": '"\\' }, timeMs: -1e15 }),
    ),
  );
  await system.api.call("DELETE /sinks/:name", { name: "db" });
  await addSink("db", settings);
  await caughtUp();
  expect(await stored()).toEqual(numbers(0, 2000));
  expect(
    await query(
      server.url,
      "SELECT sender, payload, value, headers FROM edgeseal_messages WHERE topic <> 'db/n' ORDER BY topic",
    ),
  ).toEqual(
    awkward.map((payload, index) => ({
      sender: "app",
      payload: Buffer.from(payload),
      value: index === 6 ? { fine: 1 } : null,
      headers: { "a\ufffd": '"\\' },
    })),
  );
  expect(system.up.stderr).not.toMatch(/p(@|%40)ss/);
});

test("a wrong password sets nothing aside, and a row that PostgreSQL refuses becomes a dead letter", async () => {
  const server = await startPostgres();
  onTestFinished(() => server.close());
  await query(
    server.url,
    `${CREATE}; ALTER TABLE edgeseal_messages ADD place serial, ADD CONSTRAINT lucky CHECK (value <> '13')`,
  );
  const settings = { type: "postgres", url: server.url, filter: "picky" } as const;
  await publishAll("picky", numbers(0, 100));

  await addSink("picky", { ...settings, url: server.url.replace("word", "wrong") });
  expect(await failingRepeatedly("picky")).toContain("password authentication failed");
  expect(await deadLetters("picky")).toEqual([]);

  await addSink("picky", settings);
  expect(await untilDeadLetters("picky", 1)).toEqual([
    { text: "13", reason: expect.stringContaining('"lucky"') },
  ]);
  await until(async () => (await sinkNamed("picky"))?.sent === 99, "the rest");
  const rows = await query(server.url, "SELECT value FROM edgeseal_messages ORDER BY place");
  expect(rows.map(({ value }) => value)).toEqual(numbers(0, 100).toSpliced(13, 1));
});
