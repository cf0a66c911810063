import { randomBytes } from "node:crypto";
import type { AuditEntry } from "../../../lib/store/audit.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { type Swap, swapClients } from "../../../lib/store/swap-clients.ts";
import constants from "../../../proto/constants.json" with { type: "json" };
import { keyOf, keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { Refusal } from "../problem.ts";
import type { Store } from "../store/store.ts";

const CLIENT_ID_BYTES = 16;
const SWAP_ATTEMPTS = 20;

export const {
  CLIENT_STATE_INVITED: INVITED,
  CLIENT_STATE_ACTIVE: ACTIVE,
  CLIENT_STATE_REVOKED: REVOKED,
} = pb.ClientState;

export type { Swap };

interface Stored {
  sealed?: Buffer;
  record?: pb.ClientRecord;
  /** Set if there is a record that does not open. */
  quarantined?: QuarantinedValue;
}

export function newClientId(): Buffer {
  return randomBytes(CLIENT_ID_BYTES);
}

/** The record's dead secrets, once its present one has joined them. */
export function buryingSecret(
  record: pb.ClientRecord | undefined,
  reason: pb.Reason,
): pb.DeadSecret.$Properties[] {
  if (!record) return [];
  const now = Date.now();
  const dead = record.deadSecrets.filter(({ diedAtMs }) => (diedAtMs ?? 0) > now - constants.deadSecretMs);
  if (record.secret.length > 0) dead.push({ secret: record.secret, reason, diedAtMs: now });
  return dead.slice(-constants.deadSecrets);
}

/** Clients' records in Redis. The worker writes them too, so every write is a compare-and-set. */
export class Records {
  constructor(private readonly store: Store) {}

  of(partition: number) {
    return new SealedHash(this.store, keyOf(keys.clients, partition), pb.ClientRecord);
  }

  presenceOf(partition: number) {
    return new SealedHash(this.store, keyOf(keys.presence, partition), pb.Presence);
  }

  async inspect(name: string): Promise<Stored> {
    const hash = this.of(this.store.partitionOf(name));
    const { sealed, value: record } = await hash.inspect(name);
    return {
      sealed,
      record,
      quarantined: sealed && !record ? new QuarantinedValue(hash.key, name) : undefined,
    };
  }

  /** Throws if the record is quarantined. */
  async read(name: string): Promise<Stored> {
    const stored = await this.inspect(name);
    if (stored.quarantined) throw stored.quarantined;
    return stored;
  }

  /** All of one partition's swaps, with their audit entries, or none. Gives the first whose record had changed. */
  async swap(partition: number, swaps: Swap[], entries: AuditEntry[] = []): Promise<Swap | undefined> {
    const clients = keyOf(keys.clients, partition);
    const changed = await swapClients(this.store, partition, swaps, entries);
    if (!changed) for (const { name } of swaps) this.store.quarantine.remove(clients, name);
    return changed;
  }

  /** `edit` gives the fields to change, and is called again if another writer came first. */
  async update(
    name: string,
    edit: (record: pb.ClientRecord | undefined) => pb.ClientRecord.$Properties,
  ): Promise<pb.ClientRecord> {
    const partition = this.store.partitionOf(name);
    for (let attempt = 0; attempt < SWAP_ATTEMPTS; attempt++) {
      const { sealed, record } = await this.read(name);
      const next = new pb.ClientRecord({
        ...record,
        ...edit(record),
        name,
        version: (record?.version ?? 0) + 1,
      });
      const to = this.of(partition).seal(name, next);
      if (!(await this.swap(partition, [{ name, from: sealed, to }]))) return next;
    }
    throw new Refusal(409, "conflict", "this client is being changed by others; try again");
  }
}
