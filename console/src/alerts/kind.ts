import type { Archive } from "../../../lib/archive/archive.ts";
import { Directory } from "../clients/directory.ts";
import { Records } from "../clients/records.ts";
import type { FollowerKind, Job } from "../followers/job.ts";
import type { Store } from "../store/store.ts";
import { AlertJob, type AlertParts } from "./alert-job.ts";
import { Ear } from "./ear.ts";
import { StoredAlerts } from "./stored.ts";

/** The alerts, as a kind of follower. Its parts do nothing until there is one. */
export class AlertKind implements FollowerKind {
  readonly #parts: AlertParts;

  constructor(store: Store, archive: Archive | undefined) {
    const directory = new Directory(store, new Records(store));
    this.#parts = { stored: new StoredAlerts(store), ear: new Ear(store), directory, archive };
  }

  async jobs(partitions: number[]): Promise<Job[]> {
    const alerts = await this.#parts.stored.settings.all();
    return alerts.map(([name, alert]) => new AlertJob(name, alert, partitions, this.#parts));
  }

  async tidy(): Promise<void> {
    const { stored, directory } = this.#parts;
    for (const name of await stored.followed())
      if (!(await stored.store.redis.hexists(stored.settings.key, name))) await stored.purge(name, directory);
  }
}
