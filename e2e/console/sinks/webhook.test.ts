import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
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
