import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../../lib/service/duration.ts";
import { CautiousClock } from "../../src/history/cautious-clock.ts";

test("expiry believes a clock that jumps ahead only once it has stayed there for an hour", () => {
  const clock = new CautiousClock(0);
  expect(clock.now(5000, 0)).toBe(5000);
  expect(clock.now(900 * DAY_MS, 1000)).toBe(6000);
  expect(clock.now(7000, 2000)).toBe(7000);
  expect(clock.now(DAY_MS, HOUR_MS)).toBe(HOUR_MS + 5000);
  expect(clock.now(DAY_MS + HOUR_MS, 2 * HOUR_MS)).toBe(DAY_MS + HOUR_MS);
  expect(clock.now(1000, 3 * HOUR_MS)).toBe(1000);
});

test("a start long after the last archived message counts as such a jump", () => {
  expect(new CautiousClock(5000).now(HOUR_MS, 0)).toBe(HOUR_MS);
  const clock = new CautiousClock(5000);
  expect(clock.now(900 * DAY_MS, 0)).toBe(5000);
  expect(clock.now(900 * DAY_MS + HOUR_MS, HOUR_MS)).toBe(900 * DAY_MS + HOUR_MS);
});
