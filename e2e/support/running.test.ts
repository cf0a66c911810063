import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { Running, until } from "./system.ts";

test("waitFor waits for the end of the line that holds its text", async () => {
  const cat = new Running(spawn("cat"));
  onTestFinished(() => cat.stop().then());
  cat.child.stdin.write('"done"');
  await until(() => cat.stdout, "the line's start");
  const lines = cat.waitFor("done").then(({ lines }) => lines);
  cat.child.stdin.write("\n");
  expect(await lines).toEqual(["done"]);
});
