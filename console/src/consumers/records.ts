import type { AuditEntry } from "../../../lib/store/audit.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { createKeyedSerial } from "../keyed-serial.ts";
import { notFound, quote, Refusal } from "../problem.ts";

const UPDATE_ATTEMPTS = 100;

/** One consumer. Another that is made later under the same name is not it, and may have another filter. */
export interface Identity {
  name: string;
  createdAtMs: number;
}

/** Consumers' records in Redis. Several consoles change them, so every change is a compare-and-set. */
export class ConsumerRecords {
  readonly hash;
  /** Spares this console's own updates from failing each other's compare-and-set. */
  readonly #inTurn = createKeyedSerial();

  constructor(private readonly store: SealedStore) {
    this.hash = new SealedHash(store, consoleKeys.consumers, pb.Consumer);
  }

  async read(identity: Identity): Promise<pb.Consumer> {
    return (await this.#inspect(identity)).value;
  }

  /**
   * `change` gives the fields to replace, or nothing to leave the record. It is called again if another console wrote
   * first. Resolves with whether the record was changed.
   */
  update(
    identity: Identity,
    change: (consumer: pb.Consumer) => pb.Consumer.$Properties | undefined,
    entry?: AuditEntry,
  ): Promise<boolean> {
    const [{ name }, { key }] = [identity, this.hash];
    return this.#inTurn(name, async () => {
      for (let attempt = 0; attempt < UPDATE_ATTEMPTS; attempt++) {
        const { sealed, value } = await this.#inspect(identity);
        const fields = change(value);
        if (!fields) return false;
        const next = this.hash.seal(name, { ...value, ...fields });
        const write = new GuardedWrite().ifEquals(key, name, sealed).set(key, name, next);
        if (entry) write.audit(entry);
        if (await write.commit(this.store)) return true;
      }
      throw new Refusal(503, "unavailable", `other consoles keep changing ${quote(name)}; try again shortly`);
    });
  }

  async #inspect({ name, createdAtMs }: Identity): Promise<{ sealed: Buffer; value: pb.Consumer }> {
    const { sealed, value } = await this.hash.inspect(name);
    if (sealed && !value) throw new QuarantinedValue(this.hash.key, name);
    if (!sealed || value?.createdAtMs !== createdAtMs) throw notFound("consumer", name);
    return { sealed, value };
  }
}
