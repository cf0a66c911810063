import { ACTORS } from "../../../lib/store/audit.ts";
import type { pb } from "../../../proto/ts/server.ts";
import { describe } from "../problem.ts";
import type { Store } from "../store/store.ts";
import type { Directory } from "./directory.ts";
import { REMOVE, type Records } from "./records.ts";
import { hasExpired } from "./states.ts";

const SWEEP_MS = 5000;

/**
 * Removes the clients whose time is up. The worker shuts them out on time by itself, so a late sweep gives no access.
 * Every console sweeps: each removal is a compare-and-set, so only one of them makes it and records it.
 */
export class Sweeper {
  readonly #timer = setInterval(() => this.#tick(), SWEEP_MS);
  #busy = false;

  constructor(
    private readonly store: Store,
    private readonly records: Records,
    private readonly directory: Directory,
  ) {}

  async run(): Promise<void> {
    // The name may belong to a new client by the time that its record is read.
    const edit = (record: pb.ClientRecord) => (hasExpired(record) ? REMOVE : undefined);
    const act = { actor: ACTORS.console, verb: "expire" } as const;
    let count = 0;
    for await (const removed of this.records.updateMany(await this.directory.expired(), edit, act))
      count += removed.length;
    if (count > 0) this.store.log.info({ count }, "clients whose time was up were removed");
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #tick(): Promise<void> {
    if (this.#busy || this.store.problem()) return;
    this.#busy = true;
    await this.run().catch((error) => this.store.log.debug(`expired clients not swept: ${describe(error)}`));
    this.#busy = false;
  }
}
