// gpu-worker/test/pipeline/key_ring_test.cpp holds the worker to the same rules.
import { expect, test } from "vitest";
import { formatKeyFile, MasterKey, parseKeyFile } from "../ts/key-ring.ts";
import { pb } from "../ts/server.ts";
import { FORMAT_PLACE, keyIdOf, Vault } from "../ts/vault.ts";

const RECORD = ["es:{0}:clients", "door"] as const;
const [old, next] = [new MasterKey(), new MasterKey()];
const vaultWith = (...file) => new Vault(() => file);
const sealedBy = (key, place = RECORD) => vaultWith(key).seal(place, Buffer.from("x"));

function format(retiredAtMs: number): Buffer {
  const earlierKeys = [{ key: old.reveal(), retiredAtMs, logEnds: [{ timeMs: 5000, sequence: 7 }] }];
  return vaultWith(next).seal(
    FORMAT_PLACE,
    pb.Format.encode({ version: 2, partitions: 1, earlierKeys }).finish(),
  );
}

test("a key file holds one key or two, however an editor has saved it", () => {
  const text = formatKeyFile(old, next);
  for (const saved of [text, `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`, text.toUpperCase().trim()])
    expect(parseKeyFile(saved).map(({ id }) => id)).toEqual([old.id, next.id]);
  for (const bad of ["", text.slice(1), text + text])
    expect(() => parseKeyFile(bad)).toThrow("64 hexadecimal");
});

test("a new key opens once it is in the file, and seals once it is in the format", () => {
  const file = [old];
  const vault = new Vault(() => [...file]);
  expect(() => vault.open(RECORD, sealedBy(next))).toThrow("another master key");
  file.push(next);
  expect(`${vault.open(RECORD, sealedBy(next))}`).toBe("x");
  expect(keyIdOf(vault.seal(RECORD, Buffer.alloc(1)))).toBe(old.id);

  vault.adopt(format(0));
  expect(keyIdOf(vault.seal(RECORD, vault.open(RECORD, sealedBy(old))))).toBe(next.id);
  expect(vault.ring.first.id).toBe(old.id);
});

test("a retired key opens only the log that there was, even if it is still in the file", () => {
  const vault = vaultWith(old, next);
  vault.adopt(format(6000));
  const open = (place) => () => `${vault.open(place, sealedBy(old, place))}`;
  expect(open(["es:{0}:log", "5000-7"])()).toBe("x");
  for (const place of [
    RECORD,
    ["es:{0}:log", "5000-8"],
    ["es:{0}:log", "5001-7"],
    ["es:{1}:log", "1-1"],
    ["es:{0}:parcels", "1"],
    ["cookie", "session"],
  ])
    expect(open(place), `${place}`).toThrow("another master key");
  expect(vault.ring.trusted).toEqual([next]);
});

test("no format brings a retired key back", () => {
  const vault = vaultWith(next);
  expect(() => vault.adopt(format(0))).toThrow("lacks the old key");
  vault.adopt(format(6000));
  expect(() => vault.adopt(format(0))).toThrow("lacks the old key");
  const first = vaultWith(old).seal(FORMAT_PLACE, pb.Format.encode({ version: 1, partitions: 1 }).finish());
  expect(() => vault.adopt(first)).toThrow("another master key");
  expect(() => vault.open(RECORD, sealedBy(old))).toThrow("another master key");
});
