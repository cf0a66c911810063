import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Identity, makeAuthority } from "../../../e2e/support/certificate.ts";
import { until } from "../../../e2e/support/system.ts";
import { startReceiver } from "../../../e2e/support/webhook-receiver.ts";
import type { SinkType } from "../../src/sinks/destination.ts";
import { mqttBridge } from "../../src/sinks/mqtt.ts";
import { postgres } from "../../src/sinks/postgres.ts";
import { newWebhookSecret, webhook } from "../../src/sinks/webhook.ts";
import { startMosquitto, startPostgres } from "../destinations.ts";
import { contextOf, numbered, startPeer, verdictOf } from "./fixture.ts";

const { server, otherServer, client } = makeAuthority();
const stranger = makeAuthority().client;
const secret = newWebhookSecret();

function urlOf(started: { url: string; close(): Promise<void> }): string {
  onTestFinished(() => started.close());
  return started.url;
}

const KINDS = {
  postgres: { type: postgres, start: (tls?: Identity) => startPostgres({ tls }).then(urlOf) },
  webhook: {
    type: webhook,
    start: async (tls: Identity) => Object.assign(await startReceiver(tls), { secret }).url,
  },
  mqtt: { type: mqttBridge, start: (tls: Identity) => startMosquitto({ tls }).then(urlOf) },
};

function tryToSend(type: SinkType, url: string, tls?: Partial<Identity>): Promise<string> {
  return verdictOf(type.connect(contextOf({ url, secret, tls })).then((sink) => sink.send(numbered(3))));
}

test.each(Object.entries(KINDS))(
  "%s uses a private CA and a client certificate",
  async (_, { type, start }) => {
    const url = await start(server);
    expect(await tryToSend(type, url, client)).toBe("taken");
    expect(await tryToSend(type, url, { ...client, ca: stranger.ca })).toMatch(/^not now: .*is not trusted/);
    expect(await tryToSend(type, url, { ...client, ca: "" })).toMatch(/^not now: .*is not trusted/);
    expect(await tryToSend(type, url, { ca: client.ca })).toMatch(/^not now: .*client certificate/);
    expect(await tryToSend(type, url, { ...stranger, ca: client.ca })).toMatch(
      /^not now: .*client certificate/,
    );
  },
);

test.each(Object.entries(KINDS))("%s refuses a certificate for another host", async (_, { type, start }) => {
  expect(await tryToSend(type, await start(otherServer), client)).toMatch(/^not now: .*does not match/);
});

test("the bridge brings messages in over TLS", async () => {
  const url = await KINDS.mqtt.start(server);
  const context = contextOf({ url, tls: client, inbound: ["in"] });
  await mqttBridge.bringIn?.(context);
  await (await startPeer(url, undefined, client)).publish("in", "hello");
  await until(() => context.texts().includes("hello"), "the message");
});

test("a PostgreSQL URL's own TLS parameters work, alone and beside the sink's certificates", async () => {
  const url = await KINDS.postgres.start(server);
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-tls-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, pem] of Object.entries(client)) writeFileSync(join(dir, name), pem);
  const files = `sslcert=${dir}/cert&sslkey=${dir}/key`;
  const wrongCa = { ...client, ca: stranger.ca };

  expect(await tryToSend(postgres, `${url}?sslmode=verify-full&sslrootcert=${dir}/ca&${files}`)).toBe(
    "taken",
  );
  expect(await tryToSend(postgres, `${url}?${files}`, { ca: client.ca })).toBe("taken");
  expect(await tryToSend(postgres, `${url}?sslmode=verify-full`, client)).toBe("taken");
  expect(await tryToSend(postgres, `${url}?sslmode=verify-full`, wrongCa)).toMatch(/is not trusted/);
  expect(await tryToSend(postgres, `${url}?sslmode=no-verify`, wrongCa)).toBe("taken");
  expect(await tryToSend(postgres, `${url}?sslmode=disable`, client)).toMatch(/no encryption|SSL off/);
});

test("a PostgreSQL sink with certificates does not fall back to plaintext", async () => {
  expect(await tryToSend(postgres, await KINDS.postgres.start(), client)).toMatch(/does not support SSL/);
});
