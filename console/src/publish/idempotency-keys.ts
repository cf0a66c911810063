// The records of idempotency keys in Redis. Redis sees only keyed hashes of the keys and of their tokens' names.
import { createHmac } from "node:crypto";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { consoleKeys, keyOf, scripts } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Token } from "../../api/index.ts";
import { Refusal } from "../problem.ts";
import type { Outgoing } from "./outgoing.ts";

const HASH_LABEL = "edgeseal v1 idempotency keys";
const HASH_BYTES = 16;
/** A token's keys are spread over this many hashes, so that Redis never pauses to free a large one. */
const SHARDS = 16;

const BOUNDS = {
  /** Keys fall evenly among the shards, so a token's latest 100,000 fit with room to spare. */
  keysPerShard: 8192,
  keepMs: 24 * 60 * 60 * 1000,
  /** A key this young may still be retried, so a new key is refused rather than take its place. */
  leastKeepMs: 5 * 60 * 1000,
};

/** Where one token's key is recorded. */
export interface KeyPlace {
  shard: string;
  field: string;
}

export interface KeyRecord {
  sealed: Buffer;
  value: pb.KeyedPublish;
}

export class IdempotencyKeys {
  #derived: Buffer | undefined;

  constructor(
    private readonly store: SealedStore,
    private readonly bounds = BOUNDS,
  ) {}

  /** Not before it is needed, since the ring's first key is known only once the format has been read. */
  get #secret(): Buffer {
    this.#derived ??= this.store.vault.ring.first.derive(HASH_LABEL);
    return this.#derived;
  }

  /** A token that is made again under an old name inherits no keys. */
  placeOf({ name, createdAt = "" }: Pick<Token, "name" | "createdAt">, key: string): KeyPlace {
    const field = this.#hash(["key", name, createdAt, key]);
    const owner = this.#hash(["token", name, createdAt]).toString("hex");
    return { shard: `${owner}-${field.readUInt8() % SHARDS}`, field: field.toString("base64url") };
  }

  /** The same for two requests that would publish the same messages. */
  fingerprint(messages: Outgoing[]): Buffer {
    return this.#hash(
      messages.flatMap(
        ({ topic, payload, options: { contentType, headers = {}, retain, ttlMs, timeMs } }) => {
          const sorted = Object.entries(headers).sort(([a], [b]) => (a < b ? -1 : 1));
          return [JSON.stringify([topic, contentType, sorted, Boolean(retain), ttlMs, timeMs]), payload];
        },
      ),
    );
  }

  async find(place: KeyPlace): Promise<KeyRecord | undefined> {
    const records = this.#records(place);
    const { sealed, value } = await records.inspect(place.field);
    if (sealed && !value) throw new QuarantinedValue(records.key, place.field);
    return sealed && value && { sealed, value };
  }

  /** Gives `undefined`, and writes nothing, if the key has a record. */
  async add(place: KeyPlace, fields: pb.KeyedPublish.$Properties): Promise<KeyRecord | undefined> {
    const sealed = this.#records(place).seal(place.field, fields);
    const { keysPerShard, keepMs, leastKeepMs } = this.bounds;
    const result = await this.#run(scripts.idempotency_add, place, sealed, keysPerShard, keepMs, leastKeepMs);
    if (result !== "full")
      return result === "added" ? { sealed, value: new pb.KeyedPublish(fields) } : undefined;
    const cause = `this token has used all its idempotency keys in the last ${leastKeepMs / 1000} seconds`;
    throw new Refusal(429, "too_many", `${cause}, and nothing was published; wait, and send larger batches`);
  }

  /**
   * Records the worker's answer, or frees the key if every message was refused.
   * Gives false, and writes nothing, if the record has changed since it was read.
   */
  async settle(place: KeyPlace, { sealed, value }: KeyRecord, reasons: Uint8Array): Promise<boolean> {
    const { fingerprint, stream, firstNumber } = value;
    const settled = {
      fingerprint,
      stream,
      firstNumber,
      settled: true,
      reasons: reasons.some(Boolean) ? reasons : null,
    };
    const next = reasons.every(Boolean) ? "" : this.#records(place).seal(place.field, settled);
    return (await this.#run(scripts.idempotency_settle, place, sealed, next)) === 1;
  }

  #records({ shard }: KeyPlace) {
    return new SealedHash(this.store, keyOf(consoleKeys.idempotencyKeys, shard), pb.KeyedPublish);
  }

  #run(script: string, { shard, field }: KeyPlace, ...args: (Buffer | string | number)[]): Promise<unknown> {
    const [records, ages] = [
      keyOf(consoleKeys.idempotencyKeys, shard),
      keyOf(consoleKeys.idempotencyAges, shard),
    ];
    return this.store.write(records, (redis) => redis.eval(script, 2, records, ages, field, ...args));
  }

  #hash(parts: (string | Uint8Array)[]): Buffer {
    const hmac = createHmac("sha256", this.#secret);
    for (const part of parts) hmac.update(`${Buffer.byteLength(part)}:`).update(part);
    return hmac.digest().subarray(0, HASH_BYTES);
  }
}
