import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startRedis } from "../../e2e/support/own-servers.ts";
import { checkRedis } from "../src/doctor/redis.ts";

const SOUND = ["--appendonly", "yes", "--appendfsync", "always", "--maxmemory", "1gb"];

test.each([
  ["stops syncing during a rewrite", ["--no-appendfsync-on-rewrite", "yes"], /no-appendfsync-on-rewrite no/],
  ["hides its settings", ["--rename-command", "CONFIG", ""], /Allow that command/],
])("a Redis that %s fails, as a strict worker refuses it", async (_, flags, remedy) => {
  const dir = mkdtempSync(join(tmpdir(), "edgeseal-doctor-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const url = `redis://127.0.0.1:${await startRedis(dir, [...flags, ...SOUND])}`;
  const failures = async (durability: string) =>
    (await checkRedis({ url }, durability)).filter(({ level }) => level === "FAIL");
  expect(await failures("strict")).toMatchObject([{ remedy: expect.stringMatching(remedy) }]);
  expect(await failures("relaxed")).toEqual([]);
});
