// Which client a group link stands for on this device.
import { randomBytes } from "@noble/hashes/utils.js";
import type { Access } from "../../proto/ts/access.ts";
import { byPromise, type Key, keyFor } from "./link/keyring.ts";
import type { Storage, StoredSecret } from "./storage/store.ts";

const NAME_ALPHABET = "abcdefghijklmnopqrstuvwxyz234567";
const RANDOM_CHARACTERS = 10;

function generatedName(group: string): string {
  const characters = Array.from(randomBytes(RANDOM_CHARACTERS), (byte) => NAME_ALPHABET[byte % 32]);
  return `${group}-${characters.join("")}`;
}

/** The most promising of what this link has left in storage, under `name` if one is given. */
export function storedFor(secrets: StoredSecret[], link: Key, name?: string): StoredSecret | undefined {
  return secrets
    .filter((stored) => stored.groupLink === link.id && stored.name === (name ?? stored.name))
    .sort(byPromise)[0];
}

/** The secret of the client that has enrolled through this link, or else the link's own under the name to enrol. */
export async function keyInGroup(storage: Storage, access: Access, name: string | undefined): Promise<Key> {
  const link = keyFor(access);
  const stored = storedFor(await storage.secrets(), link, name);
  if (stored?.admitted && stored.secret) return { ...stored, secret: stored.secret, gateway: link.gateway };
  const fresh = { ...link, name: generatedName(access.name), secret: undefined };
  return { ...link, name: name ?? stored?.name ?? (await storage.reserve(fresh)) };
}
