// The worker's side of these cases is in gpu-worker/test/pipeline.
import { expect, test } from "vitest";
import { parseKeyFile } from "../ts/key-ring.ts";
import { clientNameProblem } from "../ts/names.ts";
import { partitionOf } from "../ts/redis.ts";
import { covers, filterProblem, topicProblem } from "../ts/topics.ts";
import { Vault } from "../ts/vault.ts";
import names from "../vectors/client-names.json" with { type: "json" };
import topics from "../vectors/topics.json" with { type: "json" };
import stored from "../vectors/vault.json" with { type: "json" };

test("topics and filters are told from text that is neither", () => {
  expect(topics.topics.valid.filter(topicProblem)).toEqual([]);
  expect(topics.topics.invalid.filter(topicProblem)).toEqual(topics.topics.invalid);
  expect(topics.filters.valid.filter(filterProblem)).toEqual([]);
  expect(topics.filters.invalid.filter(filterProblem)).toEqual(topics.filters.invalid);
});

test("a filter covers just the topics and filters that it should", () => {
  const { yes, no } = topics.covers;
  expect([...yes, ...no].filter(([filter, other]) => covers(filter, other))).toEqual(yes);
});

test("the console allows the names that a group does, and puts them in the same partitions", () => {
  expect(names.valid.filter(clientNameProblem)).toEqual([]);
  expect(names.invalid.filter(clientNameProblem)).toEqual(names.invalid);
  for (const [name, partition] of Object.entries(names.partitionsOf16))
    expect(partitionOf(Buffer.from(name), 16)).toBe(partition);
});

const vault = new Vault(() => parseKeyFile(stored.masterKey));
const sealed = Buffer.from(stored.sealed, "hex");

test("a sealed value opens in its own place, and in no other", () => {
  expect(vault.open([stored.key, stored.field], sealed).toString()).toBe(stored.plaintext);
  expect(() => vault.open([stored.key, "door-2"], sealed)).toThrow("moved");
  expect(() => vault.open([`${stored.key}d`, "oor-1"], sealed)).toThrow("moved");
});

test("a sealed value with any byte changed does not open", () => {
  for (let index = 0; index < sealed.length; index++) {
    const changed = Buffer.from(sealed);
    changed[index] ^= 1;
    expect(() => vault.open([stored.key, stored.field], changed)).toThrow("a value in");
  }
});
