import { expect, test } from "vitest";
import { runCli } from "../../support/system.ts";

test("every subject of the Python benchmark gets its messages through", async () => {
  const { status, stderr, lines } = await runCli([
    "bench",
    "python",
    "--quick",
    "--json",
    "--messages",
    "500",
  ]);
  expect(status, stderr).toBe(0);
  const subjects = ["edgeseal", "peer:paho-thread", "peer:paho-loop"];
  expect(lines.map((row) => `${row.subject} ${row.case} ${row.value > 0}`)).toEqual(
    subjects.flatMap((subject) => [`${subject} publish true`, `${subject} client-cpu true`]),
  );
}, 300_000);
