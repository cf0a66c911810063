import { expect, test } from "vitest";
import { connect, EdgesealError } from "../src/node.ts";
import { nextEvent, offline } from "./support.ts";

const codeOf = (promise) =>
  promise.then(
    () => "resolved",
    (error) => (error instanceof EdgesealError ? error.code : error),
  );

test("a first connect to a gateway that is not there fails, and names it", async () => {
  const { credential, gateway } = await offline();
  const failure = await connect(credential, { storage: "memory" }).catch((error) => error);
  expect(failure.code).toBe("unreachable");
  expect(failure.message).toContain(gateway);
});

test("bad access and bad options are refused with their cause, and never quote a secret", async () => {
  const place = await offline();
  const fields = JSON.parse(place.credential);
  for (const access of [
    "hello",
    place.credential.slice(0, -9),
    { ...fields, suite: "rot13" },
    { ...fields, version: 2 },
  ]) {
    const failure = await connect(access, { storage: "memory" }).catch((error) => error);
    expect(failure.code).toBe("bad_access");
    expect(failure.message).not.toContain(fields.secret.slice(0, 12));
  }
  expect(await codeOf(connect("", { folder: place.folder }))).toBe("not_enrolled");
  const bad = [
    { storage: "/var/lib" },
    { gateway: "http://x" },
    { outbox: { messages: 0 } },
    { outbox: { whenFull: "x" } },
  ];
  for (const options of bad) expect(await codeOf(place.start(options))).toBe("bad_argument");
});

test("a message that cannot be sent is refused at the call, and takes no place in the outbox", async () => {
  const client = await (await offline()).start();
  const circular = {};
  circular.self = circular;
  for (const topic of ["", "a/#", "a\0", "\ud800", 7])
    expect(await codeOf(client.enqueue(topic, 1))).toBe("bad_topic");
  for (const payload of [undefined, Number.NaN, 1n, circular, () => 1, new Blob(["x"])]) {
    expect(await codeOf(client.publish("t", payload))).toBe("bad_argument");
  }
  for (const options of [{ ttlMs: 0 }, { ttlMs: "10m" }, { timeMs: Number.NaN }]) {
    expect(await codeOf(client.enqueue("t", 1, options))).toBe("bad_argument");
  }
  expect(await codeOf(client.enqueue("t", new Uint8Array(1 << 20)))).toBe("too_large");
  expect(await codeOf(client.enqueue("t", 1, { signal: AbortSignal.abort() }))).toBe("aborted");
  expect(await codeOf(client.subscribe("a/#/b", () => {}))).toBe("bad_topic");
  expect(client.pending).toBe(0);
});

test("a full outbox rejects the new message, by count or by bytes", async () => {
  const place = await offline();
  for (const outbox of [{ messages: 3 }, { bytes: 3500 }]) {
    const client = await place.start({ storage: "memory", outbox });
    const codes = await Promise.all(
      [1, 2, 3, 4].map(() => codeOf(client.enqueue("t", new Uint8Array(1000)))),
    );
    expect(codes).toEqual(["resolved", "resolved", "resolved", "outbox_full"]);
    expect(client.pending).toBe(3);
  }
});

test("drop-oldest tells of each message that it gives up, and a later start does not bring them back", async () => {
  const place = await offline();
  const client = await place.start({ outbox: { messages: 2, whenFull: "drop-oldest" } });
  const event = nextEvent(client, "refused");
  const awaited = codeOf(client.publish("first", 1));
  const { id } = await client.enqueue("second", 2);
  await client.enqueue("third", 3);
  await client.enqueue("fourth", 4);
  expect(await awaited).toBe("dropped");
  expect(await event).toMatchObject({ id, topic: "second", error: { code: "dropped" } });
  await client.close();
  expect((await place.start()).pending).toBe(2);
});

test("every wait ends on its signal, and on close", async () => {
  const client = await (await offline()).start({ outbox: { messages: 4, whenFull: "wait" } });
  const waits = (options) =>
    [client.publish("t", 1, options), client.flush(options), client.request("t", 1, options)].map(codeOf);
  expect(await Promise.all(waits({ signal: AbortSignal.timeout(100) }))).toEqual([
    "timeout",
    "timeout",
    "timeout",
  ]);
  expect(await codeOf(client.request("t", 1, { timeoutMs: 20 }))).toBe("timeout");
  const atClose = waits();
  expect(await codeOf(client.enqueue("t", 1, { signal: AbortSignal.timeout(20) }))).toBe("timeout");
  expect(client.pending).toBe(4);
  await client.close();
  expect(await Promise.all(atClose)).toEqual(["closed", "closed", "closed"]);
  expect(await codeOf(client.enqueue("t", 1))).toBe("closed");
});

test("subscribe does not hold up a device that starts offline", async () => {
  const client = await (await offline()).start();
  const subscription = await client.subscribe("commands/#", () => {});
  expect(subscription.active).toBe(false);
  expect(client.status).toMatchObject({ state: "waiting", error: { code: "unreachable" } });
  await subscription.unsubscribe();
});
