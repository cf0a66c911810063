import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pb } from "../../../proto/ts/server.ts";
import { HEADER_BYTES, Vault } from "../../../proto/ts/vault.ts";
import { START } from "../../log/cursor.ts";
import { addon, numbersIn } from "../addon.ts";
import { sealAll } from "../seal.ts";

const SEEDED = { seed: 16, numRuns: 100 };
const EVERYTHING = { filter: "#", by: "received", sinceMs: 0, untilMs: Infinity } as const;
const WINDOW = { from: START, newestFirst: false, messages: 1e6, bytes: 1e9 };
const numbers = (text: string) => Object.fromEntries(numbersIn(Buffer.from(text)));

describe("numeric fields", () => {
  test.each([
    ["21.5", { value: 21.5 }],
    [" -3e2\r\n", { value: -300 }],
    ["\ufeff7", { value: 7 }],
    ["true", { value: 1 }],
    ['{"open":false,"note":"21","none":null}', { open: 0 }],
    [
      '{"air":{"celsius":4,"probes":[1,null,{"ok":true}]}}',
      { "air.celsius": 4, "air.probes.0": 1, "air.probes.2.ok": 1 },
    ],
    ['{"K\\u00fcche":2,"__proto__":3}', JSON.parse('{"Küche":2,"__proto__":3}')],
    ['{"sim":89441000301234567890,"t":1}', { sim: Number("89441000301234567890"), t: 1 }],
    ['{"huge":1e300,"t":1}', { t: 1 }],
    ['{"t":1', {}],
    ["21 degrees", {}],
    ["1\0", {}],
    ["", {}],
  ])("of %j", (text, expected) => expect(numbers(text)).toEqual(expected));

  test("are read exactly as JavaScript reads them", () => {
    const number = fc.double({ noNaN: true, min: -1e290, max: 1e290 });
    fc.assert(
      fc.property(number, (value) => numbers(JSON.stringify(value)).value === value),
      SEEDED,
    );
  });

  test("a waveform does not crowd the readings out", () => {
    const found = numbers(JSON.stringify({ wave: Array(5000).fill(1), celsius: 4 }));
    expect([Object.keys(found).length, found.celsius]).toEqual([33, 4]);
  });

  test("their number, the length of their names and their depth are bounded", () => {
    const wide = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`f${n}`, n]));
    expect(Object.keys(numbers(JSON.stringify(wide)))).toHaveLength(256);
    expect(numbers(JSON.stringify({ ["x".repeat(257)]: 1, t: 2 }))).toEqual({ t: 2 });
    expect(numbers(`${"[".repeat(200_000)}1${"]".repeat(200_000)}`)).toEqual({});
  });
});

describe("chunks", () => {
  const time = fc.maxSafeNat();
  const record = fc.record({
    sender: fc.constantFrom("a", "b", "$console"),
    stream: fc.uint8Array({ minLength: 8, maxLength: 8 }),
    number: time,
    receivedAtMs: time,
    expiresAtMs: fc.oneof(fc.constant(0), time),
    ageMs: fc.nat(),
    apiToken: fc.constantFrom("", "ci"),
    content: fc.record({
      topic: fc.constantFrom("t", "t/ü", "u/v/w"),
      payload: fc.uint8Array(),
      contentType: fc.constantFrom("", "text/plain"),
      headers: fc.array(fc.record({ name: fc.string(), value: fc.string() }), { maxLength: 2 }),
      capturedAtMs: fc.maxSafeInteger(),
      retain: fc.boolean(),
      expectsReply: fc.boolean(),
    }),
  });
  const vault = new Vault(Buffer.alloc(32, 1));
  const entriesOf = (batches: pb.Record.$Properties[][], sealer = vault, skipped = 0) =>
    batches.map((records, index) => {
      const [timeMs, sequence] = [1000 + ((skipped + index) >> 1), skipped + index + 1];
      const place = ["log", `${timeMs}-${sequence}`] as const;
      const sealed = sealer.seal(place, pb.LogBatch.encode({ records }).finish());
      return [timeMs, sequence, vault.cipherKeyOf(place, sealed), sealed];
    });
  const canonical = (encoded: Uint8Array) =>
    Buffer.from(pb.Record.encode(pb.Record.decode(encoded)).finish());

  test("give back every field of every record, at its place in the log, after a merge too", async () => {
    const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 5 }), {
      minLength: 2,
      maxLength: 8,
    });
    const roundTrip = async (given: pb.Record.$Properties[][]) => {
      const entries = entriesOf(given);
      const halves = await Promise.all(
        [entries.slice(0, 1), entries.slice(1)].map((half) => addon().pack("log", half.flat())),
      );
      const merged = await addon().merge(halves.flatMap(({ chunks }) => chunks.map(({ data }) => data)));
      const { records, places } = await addon().select(
        merged.map(({ data }) => data),
        EVERYTHING,
        WINDOW,
      );
      const found = given.flat().map((_, at) => ({
        place: [...places.subarray(4 * at, 4 * at + 3)],
        record: canonical(records.subarray(places[4 * at - 1] ?? 0, places[4 * at + 3])),
      }));
      expect(places).toHaveLength(4 * found.length);
      expect(found).toEqual(
        given.flatMap((batch, at) =>
          batch.map((it, index) => ({
            place: [entries[at][0], at + 1, index],
            record: canonical(pb.Record.encode(it).finish()),
          })),
        ),
      );
    };
    await fc.assert(fc.asyncProperty(batches, roundTrip), SEEDED);
  });

  test("take nothing from an entry with a changed bit, and all from its neighbours, whoever sealed them", async () => {
    const batch = [{ sender: "a", content: { topic: "t" } }];
    const flip = (bytes, at) => Buffer.from(bytes).fill(bytes.at(at) ^ 1, at, at + 1);
    const [[, , , { length }]] = entriesOf([batch]);
    const changes = [
      (entry) => entry[0]++,
      (entry) => entry[1]++,
      (entry) => entry.splice(2, 1, flip(entry[2], 0)),
      (entry) => entry.splice(3, 1, entry[3].subarray(0, 48)),
      ...Array.from({ length }, (_, at) => (entry) => entry.splice(3, 1, flip(entry[3], at))),
    ];
    for (const change of changes) {
      const entries = [
        ...entriesOf([batch, batch, batch]),
        ...entriesOf([batch], new Vault(Buffer.alloc(32, 1)), 3),
      ];
      change(entries[1]);
      const { chunks, forged } = await addon().pack("log", entries.flat());
      expect([[...forged], chunks.map(({ messages }) => messages)]).toEqual([[1], [3]]);
    }
  });

  test("are sealed in bulk as the vault would, each with a counter of its own", async () => {
    const values = [0, 1, 70_000].map((size) => ({
      place: ["ü", `${size}`] as const,
      plaintext: Buffer.alloc(size, 7),
    }));
    const sealed = [...(await sealAll(vault, values)), ...(await sealAll(vault, values))];
    expect(sealed.map((it, at) => vault.open(values[at % 3].place, it))).toEqual(
      [...values, ...values].map(({ plaintext }) => plaintext),
    );
    sealed.push(vault.seal(["a", "b"], Buffer.alloc(0)));
    expect(new Set(sealed.map((it) => it.toString("hex", 0, HEADER_BYTES))).size).toBe(7);
  });

  test("that are malformed give an error or records, and never a crash", async () => {
    const [sample] = fc.sample(fc.array(record, { minLength: 9, maxLength: 9 }), { seed: 1, numRuns: 1 });
    const { chunks } = await addon().pack("log", entriesOf([sample]).flat());
    const plain = addon().decompress(chunks[0].data.subarray(6));
    const chunkOf = (bytes: Buffer) =>
      Buffer.concat([chunks[0].data.subarray(0, 6), addon().compress(bytes)]);
    let refused = 0;
    for (let at = 0; at < plain.length; at++) {
      const changed = Buffer.from(plain).fill(0xff, at, at + 1);
      for (const bytes of [changed, plain.subarray(0, at)])
        await addon()
          .select([chunkOf(bytes)], EVERYTHING, WINDOW)
          .catch(() => refused++);
    }
    expect(refused).toBeGreaterThanOrEqual(plain.length);
  });
});
