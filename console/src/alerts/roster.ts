import constants from "../../../proto/constants.json" with { type: "json" };
import type { Directory, Entry } from "../clients/directory.ts";
import { isRevoked } from "../clients/states.ts";
import { findByName } from "../in-turns.ts";
import type { Watch } from "./watches.ts";

/** Tells which watches' senders are clients no longer. */
export class Roster {
  #clients: readonly Entry[] = [];
  /** The watches that have been found good since the clients last changed. A search for each is too slow to repeat. */
  #checked = new WeakSet<Watch>();

  constructor(private readonly directory: Pick<Directory, "entries" | "isQuarantined">) {}

  async refresh(): Promise<void> {
    const clients = await this.directory.entries();
    if (clients !== this.#clients) [this.#clients, this.#checked] = [clients, new WeakSet()];
  }

  isGone(watch: Watch): boolean {
    const { sender, heardAtMs } = watch;
    if (sender === constants.consoleClient || this.#checked.has(watch)) return false;
    const client = findByName(this.#clients, sender);
    if (!client) return !this.directory.isQuarantined(sender);
    // One that was made since is another device under the same name.
    if (isRevoked(client) || client.createdAtMs > heardAtMs) return true;
    this.#checked.add(watch);
    return false;
  }

  /** When the name's present holder was made. */
  createdAtMs(sender: string): number | undefined {
    return findByName(this.#clients, sender)?.createdAtMs;
  }
}
