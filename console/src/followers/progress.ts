// Each follower's stored progress: one field for each partition, so that processes can share a follower out.
import { type Cursor, pointOf, START } from "../../../lib/log/cursor.ts";
import type { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Identity } from "./job.ts";

const fieldOf = (id: string, partition: number): string => `${id}/${partition}`;

export interface Standing {
  /** Indexed by partition. */
  stored: (pb.Progress | undefined)[];
  cursor: Cursor;
  /** The partitions whose progress does not open. There the follower is at its start. */
  damaged: Map<number, QuarantinedValue>;
}

export class ProgressStore {
  readonly #hash;

  constructor(private readonly store: SealedStore) {
    this.#hash = new SealedHash(store, consoleKeys.progress, pb.Progress);
  }

  async read({ id, createdAtMs, start }: Identity): Promise<Standing> {
    const { key } = this.#hash;
    const fields = this.store.partitions.map((partition) => fieldOf(id, partition));
    const values = await this.store.redis.hmgetBuffer(key, ...fields);
    const damaged = new Map<number, QuarantinedValue>();
    const stored = fields.map((field, partition) => {
      const progress = this.#hash.open(field, values[partition]);
      if (values[partition] && !progress) damaged.set(partition, new QuarantinedValue(key, field));
      return progress?.createdAtMs === createdAtMs ? progress : undefined;
    });
    const cursor = stored.map((progress, at) => (progress ? pointOf(progress.point) : (start[at] ?? START)));
    return { stored, cursor, damaged };
  }

  set(write: GuardedWrite, id: string, partition: number, progress: pb.Progress.$Properties): void {
    const field = fieldOf(id, partition);
    write.set(this.#hash.key, field, this.#hash.seal(field, progress));
  }

  delete(write: GuardedWrite, id: string): void {
    for (const partition of this.store.partitions) write.delete(this.#hash.key, fieldOf(id, partition));
  }

  async ids(): Promise<string[]> {
    return [
      ...new Set((await this.store.redis.hkeys(this.#hash.key)).map((field) => field.split("/")[0] ?? "")),
    ];
  }
}
