// How an archiver tells the consoles, which may be other processes, why it cannot write.
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import type { SealedStore } from "../../../lib/store/sealed-store.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";

const FIELD = "failure";
/** A failure is noted again at each retry, so an older one is of a process that has ended. */
const CURRENT_MS = 20_000;

export class FailureNote {
  readonly #hash;

  constructor(store: SealedStore) {
    this.#hash = new SealedHash(store, consoleKeys.archiveFailure, pb.ArchiveFailure);
  }

  async read(): Promise<string | undefined> {
    const { value } = await this.#hash.inspect(FIELD);
    return value && Math.abs(Date.now() - value.atMs) < CURRENT_MS ? value.cause : undefined;
  }

  async write(cause: string | undefined): Promise<void> {
    await (cause ? this.#hash.put(FIELD, { cause, atMs: Date.now() }) : this.#hash.delete(FIELD));
  }
}
