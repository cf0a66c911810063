// e2e/slow/upgrade.check.ts does the same with the release's own SDK, which it has to build first.
import { test } from "vitest";
import { connect } from "../../edge-client/src/node.ts";
import { releases } from "./fixtures.ts";
import { expectPinnedUpgrade } from "./upgrade.ts";

test.each(releases)(
  "an inbox of release %s is delivered once and in order, by gateways that may run no script, and its log is archived",
  (release) => expectPinnedUpgrade(release, connect),
);
