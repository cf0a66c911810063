import type { Log } from "../../../lib/log/log.ts";
import type { FollowerKind, Job } from "../followers/job.ts";
import type { Store } from "../store/store.ts";
import type { Inbound } from "./inbound.ts";
import { SinkJob } from "./sink-job.ts";
import { StoredSinks, sinksAmong } from "./stored.ts";

/** The sinks, as a kind of follower. */
export class SinkKind implements FollowerKind {
  readonly #stored: StoredSinks;

  constructor(
    private readonly store: Store,
    private readonly log: Log,
    private readonly inbound: Inbound,
  ) {
    this.#stored = new StoredSinks(log);
  }

  async jobs(partitions: number[]): Promise<Job[]> {
    const sinks = await this.#stored.settings.all();
    return sinks.map(([name, sink]) => new SinkJob(name, sink, partitions, this.store, this.inbound));
  }

  async tidy(partitions: number[]): Promise<void> {
    const stored = this.#stored;
    // Before the settings are read, so that what belongs to a sink that is added meanwhile is not among them.
    const holding = sinksAmong(await this.log.holders());
    const withLetters = (await stored.letters.fields()).map(({ sink }) => sink);
    const known = new Set([...sinksAmong(await stored.progress.ids()), ...withLetters]);
    const sinks = new Map(await stored.settings.all());
    // A quarantined sink keeps all that it has, so that it has missed nothing if it is put right.
    const quarantined = new Set(stored.settings.quarantined());
    for (const name of holding)
      if (!quarantined.has(name) && !sinks.get(name)?.block) await stored.releaseLog(name, partitions);
    for (const name of known) if (!quarantined.has(name) && !sinks.has(name)) await stored.purge(name);
  }
}
