import { scripts } from "../../proto/ts/redis.ts";
import type { SealedStore } from "./sealed-store.ts";

interface Codec<Value, Input> {
  encode(input: Input): { finish(): Uint8Array };
  decode(bytes: Uint8Array): Value;
}

/** A Redis hash of protobuf messages, each sealed for its own field. */
export class SealedHash<Value, Input> {
  constructor(
    private readonly store: SealedStore,
    readonly key: string,
    private readonly codec: Codec<Value, Input>,
  ) {}

  seal(field: string, value: Input): Buffer {
    return this.store.vault.seal([this.key, field], this.codec.encode(value).finish());
  }

  open(field: string, sealed: Buffer | null | undefined): Value | undefined {
    const plaintext = this.store.open([this.key, field], sealed);
    return plaintext && this.codec.decode(plaintext);
  }

  async get(field: string): Promise<Value | undefined> {
    return this.open(field, await this.store.redis.hgetBuffer(this.key, field));
  }

  /** In order of field. */
  async all(): Promise<[field: string, value: Value][]> {
    const values = new Map<string, Value>();
    for await (const pairs of this.store.scan(this.key)) {
      for (const [field, sealed] of pairs) {
        const value = this.open(field, sealed);
        if (value) values.set(field, value);
      }
    }
    return [...values].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  /** Gives false, and writes nothing, if the field exists. */
  async add(field: string, value: Input): Promise<boolean> {
    const sealed = this.seal(field, value);
    return (await this.store.write(this.key, (redis) => redis.hsetnx(this.key, field, sealed))) === 1;
  }

  async put(field: string, value: Input): Promise<void> {
    const sealed = this.seal(field, value);
    await this.store.write(this.key, (redis) =>
      redis.eval(scripts["console-put"], 1, this.key, field, sealed),
    );
  }

  async delete(field: string): Promise<boolean> {
    return (await this.store.write(this.key, (redis) => redis.hdel(this.key, field))) === 1;
  }
}
