import { expect, test } from "vitest";
import { DAY_MS } from "../../service/duration.ts";
import { sizeBytes } from "../../service/quantities.ts";
import { planMerge, spanLimits } from "../merge-plan.ts";
import { fullAtMs } from "../usage.ts";

const YEAR = { keep: 365 * DAY_MS, keepHourly: 365 * DAY_MS };
const span = (id: number, more = {}) => ({
  ...{ id, first_ms: id, gap: 0, merges: 0, senders: 10, messages: 10, plain_bytes: 100, bytes: 100 },
  ...more,
});
const spans = (count: number, more = {}) => Array.from({ length: count }, (_, id) => span(id, more));

function planned(open, nowMs = 100) {
  const plan = planMerge(open, spanLimits(YEAR), nowMs);
  return plan && [plan.spans[0].id, plan.spans.at(-1).id, plan.close];
}

test("small spans are merged with their like, and closed when they are full, old or before a gap", () => {
  expect(planned(spans(15))).toBeUndefined();
  expect(planned([span(-1, { merges: 1 }), ...spans(16)])).toEqual([0, 15, false]);
  expect(planned(spans(5, { messages: 4000 }))).toEqual([0, 2, true]);
  expect(planned(spans(5, { messages: 50_000, senders: 6000 }))).toEqual([0, 2, true]);
  expect(planned(spans(5, { plain_bytes: 9e6 }))).toEqual([0, 1, true]);
  expect(planned(spans(3), DAY_MS + 1)).toEqual([0, 2, true]);
  expect(planned([...spans(2), span(2, { gap: 1 })])).toEqual([0, 1, true]);
});

test("the disk is said to fill only if the limits do not come first", () => {
  const usage = { bytes: 1000, freeBytes: 5000, bytesPerDay: 100 };
  expect(fullAtMs(usage, YEAR, 7)).toBe(7 + 50 * DAY_MS);
  expect(fullAtMs(usage, { ...YEAR, keep: 30 * DAY_MS }, 7)).toBeUndefined();
  expect(fullAtMs(usage, { ...YEAR, archiveSize: 5000 }, 7)).toBeUndefined();
  expect(fullAtMs({ ...usage, freeBytes: undefined }, YEAR, 7)).toBeUndefined();
});

test("sizes are read as the worker reads them", () => {
  expect(["20GiB", "20GB", "1.5 mib", "2000000"].map(sizeBytes(1))).toEqual([
    20 * 2 ** 30,
    20e9,
    1.5 * 2 ** 20,
    2e6,
  ]);
  for (const text of ["", "5", "-1GB", "big", "1e9"])
    expect(() => sizeBytes(1)(text)).toThrow("at least 1MiB");
});
