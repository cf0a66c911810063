// The sinks that only send: webhooks and PostgreSQL.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { CREATE } from "../../../console/src/sinks/postgres/table.ts";
import { query, startPostgres } from "../../../console/test/destinations.ts";
import { makeAuthority } from "../../support/certificate.ts";
import { until } from "../../support/system.ts";
import { startReceiver } from "../../support/webhook-receiver.ts";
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

const trusted = makeAuthority();
const dir = mkdtempSync(join(tmpdir(), "edgeseal-extra-ca-"));
writeFileSync(join(dir, "ca.pem"), trusted.server.ca);
afterAll(() => rmSync(dir, { recursive: true }));
useSystem({ env: { NODE_EXTRA_CA_CERTS: join(dir, "ca.pem") } });

test("a webhook gets signed batches in order, smaller ones on a 413, and is not redirected", async () => {
  const receiver = Object.assign(await startReceiver(), { status: 307, largestBytes: 10_000 });
  await publishAll("hook/n", [-1]);
  const url = receiver.url.replace("//", "//me:a%20b@");
  receiver.secret = (await addSink("hook", { type: "webhook", url, filter: "hook/#", start: "now" })).secret;
  await publishAll("hook/n", numbers(0, 500));
  await until(async () => (await failing("hook")).includes("answered 307"), "the redirect");
  receiver.status = 200;
  await until(async () => (await sinkNamed("hook"))?.sent === 500, "the batches");
  expect(receiver.messages.map(({ text }) => Number(text))).toEqual(numbers(0, 500));
  expect(receiver.authorization).toBe(`Basic ${btoa("me:a b")}`);
  expect(await sinkNamed("hook")).not.toHaveProperty("secret");
});

test("a wrong password sets nothing aside, and a 400 or a 413 makes a dead letter of its message alone", async () => {
  const receiver = Object.assign(await startReceiver(), { status: 401, largestBytes: 50_000 });
  const huge = "x".repeat(50_000);
  receiver.objection = ({ text }) => (text === "13" ? "an unlucky number" : undefined);
  await publishAll("picky", [...numbers(0, 50), huge, ...numbers(50, 50)]);
  receiver.secret = (await addSink("picky", { type: "webhook", url: receiver.url, filter: "picky" })).secret;
  expect(await failingRepeatedly("picky")).toContain("answered 401");
  expect(await deadLetters("picky")).toEqual([]);

  receiver.status = 200;
  expect(await untilDeadLetters("picky", 2)).toEqual([
    { text: "13", reason: expect.stringContaining("400 Bad Request: an unlucky number") },
    { text: huge, reason: expect.stringContaining("answered 413") },
  ]);
  await until(() => receiver.messages.at(-1)?.text === "99", "the rest");
  expect(receiver.messages.map(({ text }) => Number(text))).toEqual(numbers(0, 100).toSpliced(13, 1));
});

test("a sink is given its CA and its client certificate through the API", async () => {
  const { server, client } = makeAuthority();
  const receiver = await startReceiver(server);
  const settings = { type: "webhook", url: receiver.url, filter: "private" } as const;
  await app.publish("private", '{"serial":9007199254740993}');
  receiver.secret = (await addSink("private", settings)).secret;
  expect(await failing("private")).toContain("is not trusted");
  await addSink("private", { ...settings, tls: client });
  await until(() => receiver.messages.length > 0, "the message");
  expect(receiver.messages[0].text).toBe('{"serial":9007199254740993}');
});

test("a sink with no CA of its own trusts those of NODE_EXTRA_CA_CERTS", async () => {
  const [receiver, { cert, key }] = [await startReceiver(trusted.server), trusted.client];
  const settings = { type: "webhook", url: receiver.url, filter: "extra", tls: { cert, key } } as const;
  receiver.secret = (await addSink("extra", settings)).secret;
  await app.publish("extra", "hello");
  await until(() => receiver.messages.length > 0, "the message");
});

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
  const settings = { type: "postgres", url: server.url, filter: "rows" } as const;
  await publishAll("rows", numbers(0, 100));

  await addSink("rows", { ...settings, url: server.url.replace("word", "wrong") });
  expect(await failingRepeatedly("rows")).toContain("password authentication failed");
  expect(await deadLetters("rows")).toEqual([]);

  await addSink("rows", settings);
  expect(await untilDeadLetters("rows", 1)).toEqual([
    { text: "13", reason: expect.stringContaining('"lucky"') },
  ]);
  await until(async () => (await sinkNamed("rows"))?.sent === 99, "the rest");
  const rows = await query(server.url, "SELECT value FROM edgeseal_messages ORDER BY place");
  expect(rows.map(({ value }) => value)).toEqual(numbers(0, 100).toSpliced(13, 1));
});
