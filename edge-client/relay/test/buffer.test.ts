import { randomBytes } from "node:crypto";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, expect, test } from "vitest";
import { deferred } from "../../src/waiting.ts";
import { Buffers } from "../buffer/buffers.ts";
import { deriveKeys } from "../buffer/sealing.ts";
import type { Shelf } from "../buffer/shelf.ts";
import { Notes } from "../notes.ts";

const MIB = 1024 * 1024;
const root = mkdtempSync(join(tmpdir(), "edgeseal-buffer-"));
const [pump, door] = ["pump", "door"].map((name) => deriveKeys(name, randomBytes(32)));
afterAll(() => rmSync(root, { recursive: true }));

const newFolder = () => mkdtempSync(join(root, "folder-"));
const filesIn = (folder: string) => readdirSync(folder).map((name) => join(folder, name));
const open = (folder: string, limitBytes = 64 * MIB) =>
  Buffers.open(folder, limitBytes, new Notes(pino({ level: "silent" })));

/** Writes one message, and a state that names it, in one commit. */
async function write(shelf: Shelf, text: string): Promise<void> {
  const entries = [{ number: 1, wallMs: 0, floorMs: 0, monotonicMs: 0, body: Buffer.from(text) }];
  const written = deferred<unknown>();
  const runs = [{ run: { stream: "00".repeat(8), entries }, onWritten: written.resolve }];
  shelf.takeMessages = () => runs.pop();
  shelf.describe = () => text.slice(0, 10);
  await Promise.all([shelf.saveState(), written.promise]);
}

async function contents(folder: string, keys = pump) {
  const buffers = await open(folder);
  const shelf = buffers.shelf(keys);
  const texts = shelf.places.map((place) => shelf.read(place, "")?.entries[0].body.toString());
  const state = buffers.savedState(keys);
  await buffers.close();
  return { texts, state };
}

async function filled(texts: string[]): Promise<string> {
  const folder = newFolder();
  const buffers = await open(folder);
  for (const text of texts) await write(buffers.shelf(pump), text);
  await buffers.close();
  return folder;
}

test("wherever a write is torn, each commit counts whole or not at all", async () => {
  const folder = await filled(["one", "two"]);
  const [file] = filesIn(folder);
  const whole = readFileSync(file);
  const outcomes = new Set<string>();
  for (let size = 0; size <= whole.length; size++) {
    writeFileSync(file, whole.subarray(0, size));
    outcomes.add(JSON.stringify(await contents(folder)));
  }
  expect([...outcomes].map((text) => JSON.parse(text))).toEqual([
    { texts: [] },
    { texts: ["one"], state: "one" },
    { texts: ["one", "two"], state: "two" },
  ]);
});

test("a damaged commit costs only its own messages", async () => {
  const folder = await filled(["one", "two", "six"]);
  const [file] = filesIn(folder);
  const bytes = readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(file, bytes);
  expect(await contents(folder)).toEqual({ texts: ["one", "six"], state: "six" });
});

test("another secret finds nothing, and a tag without its key opens nothing", async () => {
  const folder = await filled(["one"]);
  expect(await contents(folder, deriveKeys("pump", randomBytes(32)))).toEqual({ texts: [] });
  expect(await contents(folder, { tag: pump.tag, key: door.key })).toEqual({ texts: [undefined] });
});

test("a state is written only when it has changed, and counts towards its client's share", async () => {
  const folder = newFolder();
  const buffers = await open(folder);
  const shelf = buffers.shelf(pump);
  const sizeAfter = async (state: string) => {
    shelf.describe = () => state;
    await shelf.saveStateSurely();
    return statSync(filesIn(folder)[0]).size;
  };
  const first = await sizeAfter("one");
  expect(await sizeAfter("one")).toBe(first);
  expect(await sizeAfter("two")).toBeGreaterThan(first);
  await buffers.close();

  const small = await open(folder, 1000);
  const greedy = Object.assign(small.shelf(door), { describe: () => "x".repeat(800) });
  await greedy.saveState();
  expect([greedy.isFull, small.shelf(pump).isFull]).toEqual([true, false]);
  await small.close();
});

test("a newer format is refused, and left as it is", async () => {
  const folder = await filled(["one"]);
  const [file] = filesIn(folder);
  const newer = readFileSync(file).fill(2, 4, 5);
  writeFileSync(file, newer);
  await expect(open(folder)).rejects.toThrow("is in format 2, and this relay reads 1");
  expect(readFileSync(file)).toEqual(newer);
});

test("an absent client's messages outlast any traffic, and the files stay within their bound", async () => {
  const folder = await filled(["first", "second"]);
  const [oldest] = filesIn(folder);
  const before = join(root, "before");
  cpSync(oldest, before);
  const buffers = await open(folder);
  const shelf = buffers.shelf(door);
  let largest = 0;
  for (let round = 0; round < 40; round++) {
    await write(shelf, "x".repeat(MIB));
    shelf.releaseAll();
    const sizes = filesIn(folder).map((file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0);
    largest = Math.max(
      largest,
      sizes.reduce((sum, size) => sum + size),
    );
  }
  await buffers.close();
  expect(largest).toBeLessThan(2 * MIB + 12 * MIB);
  expect(filesIn(folder)).not.toContain(oldest);
  expect((await contents(folder, door)).texts).toEqual([]);
  const kept = { texts: ["first", "second"], state: "second" };
  expect(await contents(folder)).toEqual(kept);
  // As after a crash between copying a file's records and removing it.
  cpSync(before, oldest);
  expect(await contents(folder)).toEqual(kept);
});
