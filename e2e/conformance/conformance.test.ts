// Runs every row for every client in clients/, side by side on one system. See README.md.
import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, type TestContext, test, vi } from "vitest";
import { System } from "../support/system.ts";
import { ABILITIES, type ClientUnderTest } from "./client.ts";
import { accessRows } from "./rows/access.ts";
import { deviceRows } from "./rows/devices.ts";
import { groupRows } from "./rows/groups.ts";
import { linkRows, systemRows } from "./rows/links.ts";
import { messageRows } from "./rows/messages.ts";
import { storageRows } from "./rows/storage.ts";
import { type Program, type Row, Scene, type SystemRow } from "./scene.ts";

// Most rows spend their time waiting for a back-off or a heartbeat.
vi.setConfig({ maxConcurrency: 12 });

const rows = [...linkRows, ...deviceRows, ...storageRows, ...groupRows, ...accessRows, ...messageRows];
const files = import.meta.glob<ClientUnderTest>("./clients/*.ts", { eager: true, import: "default" });
const clients = Object.fromEntries(
  Object.entries(files).map(([file, client]) => [basename(file, ".ts"), client]),
);
const chosen = process.env.CONFORMANCE_CLIENTS?.split(",") ?? Object.keys(clients);

const system = new System();
const programs: Record<string, Program> = {};

async function prepare(name: string): Promise<void> {
  const folder = join(system.dir, "drivers", name);
  mkdirSync(folder, { recursive: true });
  programs[name] = { command: await clients[name].prepare(folder), env: clients[name].env };
}

beforeAll(async () => {
  const env = { EDGESEAL_HEARTBEAT: "1s", EDGESEAL_SESSION_SIZE: "4MiB" };
  await Promise.all([system.start({ env }), ...chosen.map(prepare)]);
}, 600_000);
afterAll(() => system.close());

function reasonToSkip(name: string, { id, needs = [] }: Row | SystemRow): string | undefined {
  return [id, ...needs].map((key) => clients[name].lacks?.[key]).find(Boolean);
}

async function openScene(name: string, row: Row | SystemRow, context: TestContext): Promise<Scene> {
  const scene = new Scene(system, `${name}-${row.id}`, programs[name]);
  context.onTestFailed(() => console.error(scene.transcript));
  context.onTestFinished(() => scene.close());
  await scene.open();
  return scene;
}

test("a client lacks only what the suite knows, and says why", () => {
  const known = [...Object.keys(ABILITIES), ...[...rows, ...systemRows].map(({ id }) => id)];
  expect(new Set(known).size).toBe(known.length);
  for (const [key, reason] of Object.values(clients).flatMap(({ lacks = {} }) => Object.entries(lacks))) {
    expect(known).toContain(key);
    expect(reason).toMatch(/\w+ \w+/);
  }
});

describe("each client", () => {
  for (const row of rows) {
    for (const name of chosen) {
      test.concurrent(`${name} ${row.id}: ${row.title}`, async (context) => {
        const reason = reasonToSkip(name, row);
        if (reason) context.skip(reason);
        await row.run(await openScene(name, row, context));
      });
    }
  }
});

describe("all clients together", () => {
  for (const row of systemRows) {
    const able = chosen.filter((name) => !reasonToSkip(name, row));
    for (const name of chosen.filter((name) => !able.includes(name)))
      test(`${name} ${row.id}: ${row.title}`, ({ skip }) => skip(reasonToSkip(name, row)));

    test.runIf(able.length > 0)(`${able.join(", ")} ${row.id}: ${row.title}`, async (context) => {
      const blame = (name: string) => (cause: Error) => {
        throw new Error(`${name}: ${cause.message}`, { cause });
      };
      const checks = await Promise.all(
        able.map(async (name) => row.run(await openScene(name, row, context)).catch(blame(name))),
      );
      await row.fault(system);
      await Promise.all(checks.map((check, index) => check().catch(blame(able[index]))));
    });
  }
});
