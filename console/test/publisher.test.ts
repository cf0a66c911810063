import { expect, test } from "vitest";
import { EdgesealError } from "../../edge-client/src/api.ts";
import { refusalOf } from "../src/publish/publisher.ts";

test.each([
  ["retained_full", 409, "retained_full"],
  ["malformed", 400, "invalid"],
  ["outbox_full", 503, "unavailable"],
  ["closed", 503, "unavailable"],
] as const)("the SDK's %s reaches a caller as %i %s", (sdkCode, status, code) => {
  const problem = refusalOf(new EdgesealError(sdkCode, "the cause")).toProblem();
  expect(problem).toMatchObject({ status, code, detail: "the cause" });
});
