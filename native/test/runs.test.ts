import { describe, expect, test } from "vitest";
import { counting, ENGINES, hex, suiteOf } from "./support.ts";

const RUN = { suite: 1, key: counting(16), ad: counting(9), firstCounter: 2 ** 32 - 2 };

/** The same run, made from single jobs. */
function expectedBody(ciphers, run, messages) {
  const jobs = messages.map((input, i) => {
    const nonce = Buffer.alloc(suiteOf(run.suite).nonceBytes);
    nonce.writeBigUInt64LE(BigInt(run.firstCounter) + BigInt(i));
    return { ...run, nonce, input };
  });
  return Buffer.concat(
    ciphers.seal(jobs).flatMap((sealed) => [new Uint8Array(Uint32Array.of(sealed.length).buffer), sealed]),
  );
}

describe.each(ENGINES)("runs on %s", (_, ciphers, suites) => {
  function expectRoundTrip(run, messages) {
    const body = expectedBody(ciphers, run, messages);
    const frame = Buffer.alloc(body.length + 10, 0xee);
    expect(ciphers.sealRun(run, messages, frame, 7)).toBe(7 + body.length);
    expect(frame.equals(Buffer.concat([Buffer.alloc(7, 0xee), body, Buffer.alloc(3, 0xee)]))).toBe(true);
    expect(ciphers.openRun(run, body).map(hex)).toEqual(messages.map(hex));
  }

  test.each(suites)(
    "$name: messages take consecutive nonces, in their place in the frame",
    ({ id, keyBytes }) => {
      for (const count of [0, 1, 2, 9, 600]) {
        const messages = Array.from({ length: count }, (_, i) => counting((i * 37) % 90));
        expectRoundTrip({ ...RUN, suite: id, key: counting(keyBytes) }, messages);
      }
    },
  );

  test("counters carry on through a run of several parts, up to the last safe integer", () => {
    const messages = Array.from({ length: 300 }, (_, i) => counting(4000 + i));
    expectRoundTrip({ ...RUN, firstCounter: 2 ** 53 - 300 }, messages);
  });

  test("a body that is changed or cut anywhere within a message gives null", () => {
    const body = expectedBody(ciphers, RUN, [counting(5), counting(30)]);
    for (let at = 0; at < body.length; at++) {
      for (const bit of [0x01, 0x80]) {
        const changed = Buffer.from(body);
        changed[at] ^= bit;
        expect(ciphers.openRun(RUN, changed)).toBeNull();
      }
      if (at !== 0 && at !== 25) expect(ciphers.openRun(RUN, body.subarray(0, at))).toBeNull();
    }
    expect(ciphers.openRun({ ...RUN, firstCounter: 0 }, body)).toBeNull();
    expect(ciphers.openRun(RUN, new Uint8Array(4))).toBeNull();
  });

  test("opened messages outlive later calls, and share no buffer with another key's", () => {
    const runs = [RUN, { ...RUN, key: counting(16).reverse() }];
    const open = (run, text) => ciphers.openRun(run, expectedBody(ciphers, run, [text]))[0];
    const texts = Array.from({ length: 400 }, (_, i) => new Uint8Array(80).fill(i));
    const opened = texts.map((text, i) => open(runs[i % 2], text));
    expect(opened).toEqual(texts);
    const [even, odd] = [0, 1].map((side) =>
      opened.filter((_, i) => i % 2 === side).map((text) => text.buffer),
    );
    expect(even.some((buffer) => odd.includes(buffer))).toBe(false);

    structuredClone(even.at(-1), { transfer: [even.at(-1)] });
    expect(open(RUN, texts[1])).toEqual(texts[1]);
  });

  test("bad arguments throw before the frame is touched", () => {
    const frame = new Uint8Array(50);
    const two = [counting(5), counting(5)];
    for (const offset of [1, -1, 0.5])
      expect(() => ciphers.sealRun(RUN, two, frame, offset)).toThrow(/no room/);
    for (const firstCounter of [-1, 1.5, Number.NaN, 2 ** 53 - 1]) {
      expect(() => ciphers.sealRun({ ...RUN, firstCounter }, two, frame, 0)).toThrow(/counters/);
    }
    expect(() => ciphers.sealRun({ ...RUN, key: counting(3) }, two, frame, 0)).toThrow(/key must be 16/);
    expect(() => ciphers.sealRun(RUN, [counting(5), null], frame, 0)).toThrow(/message must be/);
    expect(frame).toEqual(new Uint8Array(50));
  });
});
