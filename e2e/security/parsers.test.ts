// The TypeScript that reads what a stranger, a gateway or Redis sends. EDGESEAL_SEED picks other cases.
import fc from "fast-check";
import { expect, test } from "vitest";
import { requireCursor } from "../../console/src/log/pages.ts";
import { decodeBatch, encodeBatches } from "../../edge-client/src/outbox/entry.ts";
import { startHandshake } from "../../edge-client/src/protocol/handshake.ts";
import { Session } from "../../edge-client/src/protocol/session.ts";
import { decodeRecords, encodeRecords } from "../../edge-client/src/storage/segment.ts";
import { formatCursor } from "../../lib/log/cursor.ts";
import { loadAddonCiphers } from "../../native/ts/addon.ts";
import { loadWasmCiphers } from "../../native/ts/wasm.ts";
import { formatCredential, formatInvite, parseAccess } from "../../proto/ts/access.ts";
import {
  associatedData,
  helloName,
  helloPrefix,
  helloSession,
  newFrame,
  splitFrames,
} from "../../proto/ts/frames.ts";
import { suites } from "../../proto/ts/suites.ts";
import { covers, filterProblem, topicProblem } from "../../proto/ts/topics.ts";
import { Vault, VaultError } from "../../proto/ts/vault.ts";
import { wire } from "../../proto/ts/wire.ts";
import { fromRoot } from "../../setup/esbuild.ts";

fc.configureGlobal({ seed: Number(process.env.EDGESEAL_SEED ?? 1), numRuns: 1000 });

const bytes = (maxLength = 64, minLength = 0) => fc.uint8Array({ minLength, maxLength, size: "max" });
const same = (one: Uint8Array, other: Uint8Array) => Buffer.compare(one, other) === 0;
const name = fc.stringMatching(/^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/);

/** Random bytes rarely get past a header, so this damages something valid: a flipped bit, or a splice. */
const damage = fc
  .tuple(fc.boolean(), fc.nat(), fc.nat(7), bytes(6))
  .map(([flip, place, count, inserted]) => (valid: Uint8Array): Buffer => {
    const at = place % (valid.length || 1);
    if (flip) return Buffer.from(valid.map((byte, index) => (index === at ? byte ^ (1 << count) : byte)));
    return Buffer.concat([valid.subarray(0, at), inserted, valid.subarray(at + count)]);
  });

function attempt<Value>(work: () => Value): Value | Error {
  try {
    return work();
  } catch (error) {
    return error as Error;
  }
}

test("a WebSocket message is cut into whole frames, or refused", () => {
  const frame = fc.tuple(fc.nat(255), bytes()).map(([kind, body]) => {
    const made = newFrame(kind, body.length);
    made.set(body, 4);
    return Buffer.from(made);
  });
  fc.assert(
    fc.property(fc.array(frame), damage, (frames, spoil) => {
      expect(splitFrames(Buffer.concat(frames))).toEqual(frames);
      const spoilt = spoil(Buffer.concat(frames));
      const parts = splitFrames(spoilt) as Buffer[] | undefined;
      if (!parts) return;
      expect(Buffer.concat(parts)).toEqual(spoilt);
      for (const part of parts) expect(part.readUIntLE(1, 3)).toBe(part.length - 4);
    }),
  );
});

test("a hello gives back its name and session", () => {
  fc.assert(
    fc.property(name, fc.integer({ min: 1, max: 2 ** 32 - 1 }), bytes(8, 8), (name, session, keyId) => {
      const body = Buffer.concat([helloPrefix({ suite: 1, session, keyId, name }), Buffer.alloc(48, 1)]);
      expect([String(helloName(body)), helloSession(body)]).toEqual([name, session]);
    }),
  );
});

test("no welcome opens without the secret", () => {
  const handshake = startHandshake({ name: "door", suite: suites[0], secret: new Uint8Array(32) });
  const point = fc.oneof(
    bytes(32),
    fc.constantFrom(0, 1, 0xff).map((byte) => Buffer.alloc(32, byte)),
  );
  fc.assert(
    fc.property(point, bytes(), (ephemeral, rest) => {
      const head = Buffer.concat([Buffer.alloc(4), handshake.hello.subarray(6, 10)]);
      expect(handshake.finish(Buffer.concat([head, ephemeral, rest]))).toBeUndefined();
    }),
    { numRuns: 300 },
  );
});

test.for([
  ["the addon", () => loadAddonCiphers(fromRoot("build/bin/edgeseal.node"))],
  // The module that holds Ascon holds every suite.
  ["WebAssembly", () => loadWasmCiphers("ascon-aead128")],
] as const)("with %s, a damaged frame gives no message that was not sent", async ([, load]) => {
  const ciphers = await load();
  const { FRAME_KIND_DATA } = wire.FrameKind;
  const messages = fc.array(bytes(), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...suites), messages, damage, (suite, sent, spoil) => {
      const key = new Uint8Array(suite.keyBytes).fill(7);
      const lanes = { data: key, control: key };
      const session = new Session(ciphers, {
        session: 0,
        suite,
        send: lanes,
        receive: lanes,
        nextSecret: key,
      });
      const size = sent.reduce((sum, { length }) => sum + 4 + length + suite.tagBytes, 8);
      const frame = newFrame(FRAME_KIND_DATA, size);
      const run = { suite: suite.id, key, ad: associatedData(FRAME_KIND_DATA, "worker", 0), firstCounter: 0 };
      ciphers.sealRun(run, sent, frame, 12);

      const opened = session.open(spoil(frame));
      expect(session.dataReceived).toBe(opened?.length ?? 0);
      const got = opened ?? session.open(frame);
      expect(got).toEqual(opened ? sent.slice(0, opened.length) : sent);
      expect(session.open(frame)).toBeUndefined();
    }),
  );
});

test("a damaged invite or credential is read or refused, and its secret is never quoted", () => {
  const access = fc.record({
    name,
    gateway: fc.constantFrom("ws://127.0.0.1:1/", "wss://example.org/a?b=c&d#e"),
    suite: fc.constant("estate-tweaes"),
    secret: bytes(32, 32),
  });
  fc.assert(
    fc.property(access, fc.boolean(), damage, (given, asInvite, spoil) => {
      const text = asInvite ? formatInvite("https://example.org/", given) : formatCredential(given);
      expect(parseAccess(text)).toEqual({ ...given, kind: asInvite ? "invite" : "credential" });
      const read = attempt(() => parseAccess(String(spoil(Buffer.from(text)))));
      if (!(read instanceof Error)) return void expect(read.secret).toHaveLength(32);
      expect(read.message).toMatch(/^this /);
      expect(read.message).not.toContain(Buffer.from(given.secret).toString("base64url").slice(10, 20));
    }),
  );
  fc.assert(
    fc.property(fc.json(), (json) => {
      expect(() => parseAccess(json)).toThrow(/^this /);
    }),
  );
});

test("a stored value opens only as it was sealed, and only in its place", () => {
  const vault = new Vault(new Uint8Array(32));
  fc.assert(
    fc.property(fc.string(), fc.string({ minLength: 1 }), bytes(), damage, (key, field, value, spoil) => {
      const sealed = vault.seal([key, field], value);
      expect(same(vault.open([key, field], sealed), value)).toBe(true);
      expect(() => vault.open([key + field[0], field.slice(1)], sealed)).toThrow(VaultError);
      const spoilt = spoil(sealed);
      if (!same(spoilt, sealed)) expect(() => vault.open([key, field], spoilt)).toThrow(VaultError);
    }),
  );
});

test("a filter that a grant covers matches no topic beyond the grant", () => {
  const path = (...levels: string[]) =>
    fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
  const filter = path("a", "$a", "", "+", "#").filter((text) => !filterProblem(text));
  const topics = [...new Set(fc.sample(path("a", "b", "$a", ""), 2000))].filter(
    (text) => !topicProblem(text),
  );
  let covered = 0;
  fc.assert(
    fc.property(filter, filter, (grant, wanted) => {
      if (!covers(grant, wanted)) return;
      covered++;
      expect(topics.filter((topic) => covers(wanted, topic) && !covers(grant, topic))).toEqual([]);
    }),
  );
  expect(covered).toBeGreaterThan(100);
});

test("a damaged cursor is refused as one, or names whole entries", () => {
  const point = fc.record({ timeMs: fc.nat(), sequence: fc.nat(), records: fc.nat() });
  fc.assert(
    fc.property(fc.tuple(point, point), damage, (cursor, spoil) => {
      const text = formatCursor(cursor);
      expect(requireCursor(text, 2)).toMatchObject(cursor);
      const read = attempt(() =>
        requireCursor(spoil(Buffer.from(text, "base64url")).toString("base64url"), 2),
      );
      if (read instanceof Error) expect(read).toMatchObject({ status: 400 });
      else for (const { timeMs, sequence } of read) expect(`${timeMs}-${sequence}`).toMatch(/^\d+-\d+$/);
    }),
  );
});

test("a damaged outbox file gives no message that was not saved", () => {
  fc.assert(
    fc.property(fc.array(bytes(), { minLength: 1 }), damage, (bodies, spoil) => {
      const moment = { wallMs: 1, floorMs: 2, monotonicMs: 3 };
      const batches = bodies.flatMap((body, index) =>
        encodeBatches([{ ...moment, number: index + 1, body }]),
      );
      const read = (file: Buffer) => decodeRecords(file).batches.flatMap(decodeBatch);
      const file = encodeRecords(batches, true);
      expect(read(file)).toHaveLength(bodies.length);
      for (const { number, body } of read(spoil(file))) expect(same(body, bodies[number - 1])).toBe(true);
    }),
  );
});
