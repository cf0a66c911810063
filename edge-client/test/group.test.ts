// What a group link does before any worker answers. e2e/sdk/groups.test.ts has the rest.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bytesToHex, concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import constants from "../../proto/constants.json" with { type: "json" };
import { formatGroupLink, parseAccess } from "../../proto/ts/access.ts";
import { HELLO_PREFIX_BYTES } from "../../proto/ts/frames.ts";
import vector from "../../proto/vectors/group-handshake.json" with { type: "json" };
import { connect } from "../src/node.ts";
import { initiateNoise } from "../src/protocol/noise.ts";
import { portableKeyPair } from "../src/protocol/x25519.ts";
import { openFiles } from "../src/storage/files.ts";
import { offline } from "./support.ts";

const [secret, publicKey] = [vector.groupSecret, vector.groupPublicKey].map(hexToBytes);
const accessAt = (gateway: string) => ({
  gateway,
  name: "kiosks",
  suite: "estate-tweaes",
  secret,
  publicKey,
});
const linkTo = (gateway: string, changes = {}) =>
  formatGroupLink("https://example.org/", { ...accessAt(gateway), ...changes });

async function device() {
  const { folder, gateway } = await offline();
  const link = linkTo(gateway);
  const nameFor = async (access = link, options = {}): Promise<string> => {
    const client = await connect(access, { folder, wait: false, ...options });
    await client.close();
    return client.name;
  };
  return { folder, gateway, link, nameFor };
}

test("the initiator reproduces the vector of a group's handshake", () => {
  const hello = hexToBytes(vector.helloBody);
  const prologue = concatBytes(utf8ToBytes(constants.prologueLabel), hello.subarray(0, HELLO_PREFIX_BYTES));
  const ephemeral = portableKeyPair(hexToBytes(vector.clientEphemeralKey));
  const noise = initiateNoise(secret, prologue, undefined, ephemeral, publicKey);
  expect(noise.message).toEqual(hello.subarray(HELLO_PREFIX_BYTES));
  const { payload, hash, keys } = noise.finish(hexToBytes(vector.welcomeBody).subarray(4));
  const wanted = [vector.welcomePayload, vector.handshakeHash, vector.k1, vector.k2];
  expect([payload, hash, ...keys].map(bytesToHex)).toEqual(wanted);
});

test("a link is read with fields that it does not know, and a damaged one is refused without being quoted", () => {
  const link = linkTo("wss://example.org/a?b=c&d");
  const access = { ...accessAt("wss://example.org/a?b=c&d"), kind: "group link" };
  for (const text of [link, `\ufeff${link}&auto&name=lobby\r\n`]) expect(parseAccess(text)).toEqual(access);
  for (const [damaged, cause] of [
    [link.slice(0, -1), "has a public key that is cut short or damaged"],
    [link.replace(/&p=.*/, ""), "has no public key"],
    [link.replace("j=kiosks", `j=${"a".repeat(49)}`), "has a damaged name"],
  ])
    expect(() => parseAccess(damaged)).toThrow(new Error(`this group link ${cause}; ask for a new one`));
});

test("starts that share a storage agree on one generated name, and store it without the group's secret", async () => {
  const { folder, gateway, nameFor } = await device();
  const names = await Promise.all(Array.from({ length: 8 }, () => nameFor()));
  const [name] = names;
  expect(name).toMatch(/^kiosks-[a-z2-7]{10}$/);
  expect(new Set([...names, await nameFor()]).size).toBe(1);
  const home = join(folder, "default", name);
  const stored = readdirSync(home).map((file) => readFileSync(join(home, file), "utf8"));
  expect(stored).toEqual([expect.not.stringContaining(vector.groupSecret)]);

  expect(await nameFor(undefined, { namespace: "other" })).not.toBe(name);
  expect(await nameFor(linkTo(gateway, { secret: publicKey }))).not.toBe(name);
  expect(await nameFor(undefined, { name: "lobby" })).toBe("lobby");
  await expect(connect(undefined, { folder })).rejects.toMatchObject({ code: "not_enrolled" });
});

test("the client that enrolled last is resumed, whatever time an earlier one's worker gave", async () => {
  const { folder, gateway, nameFor } = await device();
  const key = {
    id: "00",
    origin: "00",
    secret: vector.nextSecret,
    gateway,
    suite: "estate-tweaes",
    admitted: true,
  };
  for (const [name, workerTimeMs] of [
    ["stranger", 9e15],
    ["own", 1],
  ] as const)
    await (await openFiles(folder, "default").open(name)).putSecret({ ...key, name, workerTimeMs });
  expect(await nameFor("")).toBe("own");
});

test("forget() gives the generated name up", async () => {
  const { folder, link, nameFor } = await device();
  const client = await connect(link, { folder, wait: false });
  await client.forget();
  expect(await nameFor()).not.toBe(client.name);
});

test.each(["", "all", "$console", "a/b", "Zürich", "a".repeat(65), 7])(
  "%j is no name to enrol under",
  async (name) => {
    await expect((await device()).nameFor(undefined, { name })).rejects.toMatchObject({
      code: "bad_argument",
    });
  },
);
