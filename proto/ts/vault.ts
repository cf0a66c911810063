// Seals what is kept in Redis under the master key. proto/README.md gives the format.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import constants from "../constants.json" with { type: "json" };

const SALT_OFFSET = 9;
const COUNTER_OFFSET = 25;
const HEADER_BYTES = 33;
const TAG_BYTES = 16;
const CACHED_SUBKEYS = 1024;

/** Where a value belongs: a key, and a hash field or stream entry id. It opens nowhere else. */
export type Place = readonly [key: string, field: string | Uint8Array];

export class VaultError extends Error {
  constructor(
    readonly code: "wrong_master_key" | "newer_format" | "forged",
    message: string,
  ) {
    super(message);
  }
}

export function newMasterKeyText(): string {
  return `${randomBytes(32).toString("hex")}\n`;
}

export function parseMasterKey(text: string): Buffer {
  const hex = text.trim();
  if (!/^[0-9a-f]{64}$/i.test(hex)) throw new Error("a master key is 64 hexadecimal digits");
  return Buffer.from(hex, "hex");
}

function associatedData(header: Uint8Array, place: Place): Buffer {
  const parts = place.flatMap((part) => {
    const bytes = Buffer.from(part);
    const size = Buffer.alloc(4);
    size.writeUInt32LE(bytes.length);
    return [size, bytes];
  });
  return Buffer.concat([header, ...parts]);
}

function nonceOf(header: Uint8Array): Buffer {
  return Buffer.concat([header.subarray(COUNTER_OFFSET)], 12);
}

export class Vault {
  readonly #masterKey: Uint8Array;
  readonly #keyId: Buffer;
  readonly #salt = randomBytes(COUNTER_OFFSET - SALT_OFFSET);
  readonly #subkeys = new Map<string, Buffer>();
  #counter = 0n;

  constructor(masterKey: Uint8Array) {
    this.#masterKey = masterKey;
    this.#keyId = this.derive(constants.masterKeyIdLabel, SALT_OFFSET - 1);
  }

  /** A key for another purpose, the same at every start. */
  derive(label: string, bytes = 32, salt: Uint8Array = new Uint8Array()): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#masterKey, salt, label, bytes));
  }

  seal(place: Place, plaintext: Uint8Array): Buffer {
    const header = Buffer.concat([Buffer.of(constants.vaultVersion), this.#keyId, this.#salt], HEADER_BYTES);
    header.writeBigUInt64LE(this.#counter++, COUNTER_OFFSET);
    const cipher = createCipheriv("aes-256-gcm", this.#subkey(this.#salt), nonceOf(header));
    cipher.setAAD(associatedData(header, place));
    return Buffer.concat([header, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  }

  open(place: Place, sealed: Buffer): Buffer {
    const fail = (code: VaultError["code"], cause: string): never => {
      throw new VaultError(code, `a value in ${place[0]} ${cause}`);
    };
    if (sealed.length < HEADER_BYTES + TAG_BYTES) fail("forged", "is cut short");
    const header = sealed.subarray(0, HEADER_BYTES);
    if (header[0] !== constants.vaultVersion)
      fail("newer_format", "is in a format that this version cannot read");
    if (!this.#keyId.equals(header.subarray(1, SALT_OFFSET))) {
      fail("wrong_master_key", "was sealed under another master key");
    }
    const subkey = this.#subkey(header.subarray(SALT_OFFSET, COUNTER_OFFSET));
    const decipher = createDecipheriv("aes-256-gcm", subkey, nonceOf(header));
    decipher.setAAD(associatedData(header, place)).setAuthTag(sealed.subarray(-TAG_BYTES));
    const plaintext = decipher.update(sealed.subarray(HEADER_BYTES, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      fail("forged", "was altered, or moved from another place");
    }
    return plaintext;
  }

  #subkey(salt: Buffer): Buffer {
    const name = salt.toString("latin1");
    let subkey = this.#subkeys.get(name);
    if (!subkey) {
      if (this.#subkeys.size >= CACHED_SUBKEYS) this.#subkeys.clear();
      subkey = this.derive(constants.vaultKeyLabel, 32, salt);
      this.#subkeys.set(name, subkey);
    }
    return subkey;
  }
}
