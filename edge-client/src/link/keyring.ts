// Which secret to try next, and the stored side of a rotation.
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import type { Access } from "../../../proto/ts/access.ts";
import { wire } from "../../../proto/ts/wire.ts";
import type { EdgesealError } from "../api.ts";
import { keyId } from "../protocol/handshake.ts";
import type { Store, StoredSecret } from "../storage/store.ts";
import { ignore } from "../waiting.ts";

// The worker accepts no confirmation this long after its welcome.
const CANDIDATE_LIFE_MS = 5 * 60_000;

export interface Key extends StoredSecret {
  secret: string;
  /** Set if the secret is a group's: the worker's X25519 key, in hexadecimal. */
  publicKey?: string;
}

const idOf = (secret: Uint8Array): string => bytesToHex(keyId(secret));

/** A secret goes before its candidates, since only its refusal proves that one of them has won. Then the newest. */
export function byPromise(one: StoredSecret, other: StoredSecret): number {
  const rank = ({ admitted, parent }: StoredSecret): number => (admitted ? 0 : parent ? 2 : 1);
  return rank(one) - rank(other) || other.workerTimeMs - one.workerTimeMs;
}

/**
 * The identity that connected last, by storage's own order, since a stranger's worker may give any time.
 * A group's refusal leaves candidates behind, which are no identity.
 */
export function lastIdentity(secrets: StoredSecret[]): Key | undefined {
  const recencyOf = ({ admitted, recency = 0 }: StoredSecret): number => (admitted ? recency : 0);
  return secrets
    .filter((each): each is Key => Boolean(each.secret && (each.admitted || each.groupLink === undefined)))
    .sort((one, other) => recencyOf(other) - recencyOf(one) || byPromise(one, other))[0];
}

export function keyFor({ name, gateway, suite, secret, publicKey }: Access): Key {
  const id = idOf(secret);
  return {
    name,
    id,
    origin: id,
    secret: bytesToHex(secret),
    gateway,
    suite,
    admitted: false,
    workerTimeMs: 0,
    ...(publicKey && { groupLink: id, publicKey: bytesToHex(publicKey) }),
  };
}

export const secretOf = (key: Key): Uint8Array => hexToBytes(key.secret);

export class Keyring {
  readonly #store: Store;
  /** What this start began from: an invite, a group link, a credential, or a stored secret. */
  readonly #given: Key;
  readonly #isCredential: boolean;
  /** What storage held before the present handshake. */
  #stored: StoredSecret[];
  /** The last to be admitted in this start. */
  #current: Key | undefined;
  /** Refused by the worker itself. */
  readonly #dead = new Map<string, EdgesealError>();
  /** Unknown in this round, by a notice that may be false. */
  readonly #unknown = new Set<string>();

  constructor(store: Store, stored: StoredSecret[], given: Key, isCredential: boolean) {
    this.#store = store;
    this.#stored = stored;
    this.#given = given;
    this.#isCredential = isCredential;
  }

  /** It has connected before from this storage. */
  get enrolled(): boolean {
    return this.#stored.some(({ origin, admitted }) => admitted && origin === this.#given.origin);
  }

  /** The worker's word on why a secret failed, if it has given one. */
  get refusal(): EdgesealError | undefined {
    return [...this.#dead.values()].at(-1);
  }

  /** Gives `undefined` when all have been tried in this round. It reads afresh, since another tab may have rotated. */
  async next(): Promise<Key | undefined> {
    this.#stored = await this.#store.secrets().catch(() => this.#stored);
    return this.#keys().find(({ id }) => !this.#dead.has(id) && !this.#unknown.has(id));
  }

  /** Starts a new round, and tells whether any secret is left for it. */
  newRound(): boolean {
    this.#unknown.clear();
    return this.#keys().some(({ id }) => !this.#dead.has(id));
  }

  markUnknown(key: Key): void {
    this.#unknown.add(key.id);
  }

  markRefused(key: Key, error: EdgesealError): void {
    const family = error.code === "revoked" ? this.#keys().filter(({ origin }) => origin === key.origin) : [];
    for (const { id } of [...family, key]) this.#dead.set(id, error);
  }

  /** Step 1 of a rotation. */
  async storeCandidate(parent: Key, secret: Uint8Array, workerTimeMs: number): Promise<Key> {
    const id = idOf(secret);
    const candidate = {
      ...parent,
      id,
      parent: parent.id,
      secret: bytesToHex(secret),
      publicKey: undefined,
      admitted: false,
      workerTimeMs,
    };
    if (!this.#stored.some((stored) => stored.id === parent.id)) await this.#put({ ...parent, workerTimeMs });
    await this.#put(candidate);
    await this.#delete(
      (old) => old.parent === parent.id && workerTimeMs - old.workerTimeMs > CANDIDATE_LIFE_MS,
    );
    return candidate;
  }

  /**
   * The worker knows `key` as the client's. Only what was stored before the handshake is outdated by that, and
   * not the key's own fresh candidates: another tab may be confirming one.
   */
  async admit(key: Key, workerTimeMs: number): Promise<void> {
    this.#unknown.clear();
    this.#dead.clear();
    const known =
      this.#current?.id === key.id && this.#stored.some(({ id, admitted }) => admitted && id === key.id);
    const outdated = this.#stored.filter(
      (old) =>
        old.id !== key.id &&
        (old.origin === key.origin || old.gateway === key.gateway) &&
        (old.parent !== key.id || workerTimeMs - old.workerTimeMs > CANDIDATE_LIFE_MS),
    );
    const groupLink = [this.#given, key, ...outdated].find((each) => each.groupLink)?.groupLink;
    this.#current = { ...key, parent: undefined, admitted: true, workerTimeMs, groupLink };
    if (!known) await this.#put(this.#current);
    for (const id of new Set([...outdated.map((old) => old.id), key.parent])) {
      if (id) await this.#store.deleteSecret(id);
    }
  }

  /** The worker has refused a group's secret, and said which secret the name has. Tells whether that one is here. */
  async settle({ refusal, currentKeyId, workerTimeMs }: wire.Welcome): Promise<boolean> {
    const stored = await this.#store.secrets();
    const won = stored.find((each): each is Key => each.id === bytesToHex(currentKeyId) && !!each.secret);
    if (won) await this.admit(won, workerTimeMs);
    else if (refusal === wire.Reason.REASON_NAME_TAKEN) {
      // A start that gives no name must not take this one up. A generated name's entry has no time, and stays.
      for (const each of stored) {
        if (each.origin === this.#given.id && each.workerTimeMs && !each.admitted)
          await this.#store.putSecret({ ...each, groupLink: "" });
      }
    }
    return Boolean(won);
  }

  /** Storage has lost what it held. */
  async saveAgain(): Promise<void> {
    if (this.#current) await this.#put(this.#current);
  }

  #keys(): Key[] {
    const given = this.#given;
    // A new invite must prove itself. An enrolled client also follows one that another tab has taken up since.
    const follows = this.enrolled || this.#current !== undefined;
    // A device that is given a newer group link finds its name taken, and goes on with the secret that it has.
    const takesAny = follows || given.publicKey;
    const keys = this.#stored
      .filter(({ origin, gateway }) => origin === given.origin || (takesAny && gateway === given.gateway))
      .filter((stored): stored is Key => stored.secret !== undefined)
      .map((key) => (key.origin === given.origin ? { ...key, gateway: given.gateway } : key))
      .sort(byPromise);
    const inMemory = this.#current ?? given;
    if (keys.some(({ id }) => id === inMemory.id)) return keys;
    // A spent invite is of no use, but a secret that storage has lost may be.
    if (this.#isCredential || !follows) return [inMemory, ...keys];
    return this.#current || keys.length === 0 ? [...keys, inMemory] : keys;
  }

  #put(key: Key): Promise<void> {
    const isCallers = key.publicKey || (this.#isCredential && key.id === this.#given.id);
    return this.#store.putSecret(isCallers ? { ...key, secret: undefined } : key);
  }

  async #delete(outdated: (old: StoredSecret) => boolean): Promise<void> {
    for (const { id } of this.#stored.filter(outdated)) await this.#store.deleteSecret(id).catch(ignore);
  }
}
