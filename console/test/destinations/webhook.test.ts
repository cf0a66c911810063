import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startReceiver } from "../../../e2e/support/webhook-receiver.ts";
import { newWebhookSecret, webhook } from "../../src/sinks/webhook.ts";
import { contextOf, messageOf, numbered, SERIAL, verdictOf } from "./fixture.ts";

async function start() {
  const receiver = Object.assign(await startReceiver(), { secret: newWebhookSecret() });
  const url = receiver.url.replace("//", "//me:open%20sesame@");
  return { receiver, sink: await webhook.connect(contextOf({ url, secret: receiver.secret })) };
}

async function connectTo(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return webhook.connect(contextOf({ url, secret: newWebhookSecret() }));
}

test("batches, even an empty one, are posted as they are over one connection", async () => {
  const { receiver, sink } = await start();
  const messages = [messageOf(SERIAL), messageOf("é€😀")];
  await sink.send(messages);
  await sink.send([]);
  await sink.send(messages);
  expect(receiver).toMatchObject({
    messages: [...messages, ...messages],
    statuses: [200, 200, 200],
    connections: 1,
    authorization: `Basic ${btoa("me:open sesame")}`,
  });
});

test.each([
  ["never", [400, 409, 415, 422, 451]],
  ["not now", [301, 307, 401, 403, 404, 405, 408, 429, 500, 503]],
])("the answer is %s for %j", async (verdict, statuses) => {
  const { receiver, sink } = await start();
  for (const status of statuses) {
    receiver.status = status;
    expect(await verdictOf(sink.send(numbered(2)))).toMatch(new RegExp(`^${verdict}: .* answered ${status}`));
  }
  expect(receiver.statuses).toEqual(statuses);
});

test.each([
  ["no\r\n\u001b[2Jsuch field", /: no \[2Jsuch field$/],
  ["x".repeat(100_000), /: x{200}…$/],
  [`cannot take ${SERIAL}`, /: cannot take …$/],
  [JSON.stringify({ input: SERIAL }), /: {"input":"…$/],
  ["you said open sesame", /: you said …$/],
])("a reason is one short line, without the payload or the password (%#)", async (words, reason) => {
  const { receiver, sink } = await start();
  receiver.objection = () => words;
  expect(await verdictOf(sink.send([messageOf(SERIAL)]))).toMatch(reason);
});

test("a receiver's size limit is learnt once, and only a message that exceeds it is refused", async () => {
  const { receiver, sink } = await start();
  receiver.largestBytes = 5000;
  const [huge, first, later] = [messageOf("x".repeat(5000)), numbered(200), numbered(200, 200)];
  const refused = await sink.send(first.toSpliced(77, 0, huge));
  expect([...(refused ?? [])]).toEqual([[huge, expect.objectContaining({ certain: true })]]);
  receiver.statuses = [];
  await sink.send(later);
  expect(new Set(receiver.statuses)).toEqual(new Set([200]));
  expect(receiver.statuses.length).toBeLessThan(20);
  expect(receiver.messages).toEqual([...first, ...later]);
});

test("a receiver that finds even an empty batch too large blames no message, and teaches no limit", async () => {
  const { receiver, sink } = await start();
  receiver.largestBytes = 0;
  await expect(sink.send(numbered(50))).rejects.toMatchObject({ certain: false });
  Object.assign(receiver, { largestBytes: 1e6, statuses: [] });
  await sink.send(numbered(50));
  expect(receiver.statuses).toEqual([200]);
});

test("the parts of a batch that were taken are not sent again when a later part fails", async () => {
  const { receiver, sink } = await start();
  const messages = numbered(200);
  receiver.largestBytes = 5000;
  receiver.objection = ({ text }) => (text === "150" ? "not yet" : undefined);
  expect(await verdictOf(sink.send(messages))).toMatch(/^never/);
  receiver.objection = () => undefined;
  await sink.send(messages);
  expect(receiver.messages).toEqual(messages);
});

test("an answer whose body never ends still counts", async () => {
  const sink = await connectTo((_request, response) => response.write("still here"));
  expect(await verdictOf(sink.send(numbered(1)))).toBe("taken");
});

test("a kept connection that the receiver has dropped is replaced, but a receiver that drops all is an outage", async () => {
  const drops = [false, true, false, true, true];
  const sink = await connectTo((request, response) =>
    drops.shift() ? request.socket.destroy() : response.end(),
  );
  await sink.send([]);
  expect(await verdictOf(sink.send([]))).toBe("taken");
  expect(await verdictOf(sink.send([]))).toMatch(/^not now/);
});
