import { expect, test } from "vitest";
import { runCli } from "../../support/system.ts";

test("the relay's benchmark gets every message through, with and without the buffer", async () => {
  const { status, stderr, lines } = await runCli(["bench", "relay", "--quick", "--json"]);
  expect(status, stderr).toBe(0);
  const figures = ["paced", "paced-cpu", "paced-puback-p99", "flood", "flood-cpu", "memory"];
  expect(lines.map((row) => `${row.subject} ${row.case}`)).toEqual(
    ["edgeseal", "edgeseal:buffer"].flatMap((subject) => figures.map((name) => `${subject} ${name}`)),
  );
}, 300_000);
