import { nextTurn } from "../../../lib/service/turns.ts";
import type { pb } from "../../../proto/ts/server.ts";
import { sortByName } from "../in-turns.ts";
import type { StoredAlerts } from "./stored.ts";

export interface Opened {
  /** Sorts the latest to be raised first. */
  name: string;
  alert: string;
  watch: pb.AlertWatch;
}

/** What is raised now. A raised watch is never rewritten, so each is opened only once. */
export class OpenList {
  #known = new Map<string, Opened>();
  #sorted: Opened[] = [];
  #last: Promise<unknown> = Promise.resolve();
  /** The read that has yet to begin, which every caller until then shares. */
  #next: Promise<readonly Opened[]> | undefined;

  constructor(private readonly stored: StoredAlerts) {}

  read(): Promise<readonly Opened[]> {
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      const reading = this.#read();
      this.#last = reading.catch(() => {});
      return reading;
    });
    return this.#next;
  }

  async #read(): Promise<readonly Opened[]> {
    const { store, open } = this.stored;
    const found = new Map<string, Opened>();
    let hasNew = false;
    for await (const pairs of store.scan(open.key)) {
      for (const [field, sealed] of pairs) {
        const known = this.#known.get(field);
        if (known) found.set(field, known);
        const watch = !known && open.open(field, sealed);
        if (!watch) continue;
        const [alert = ""] = field.split("/", 1);
        const name = `${Number.MAX_SAFE_INTEGER - watch.raisedAtMs} ${alert} ${watch.sender} ${field}`;
        found.set(field, { name, alert, watch });
        hasNew = true;
        await nextTurn();
      }
    }
    if (hasNew || found.size !== this.#known.size) this.#sorted = await sortByName([...found.values()]);
    this.#known = found;
    return this.#sorted;
  }
}
