// What the dashboard, `status` and the metrics say of the archive.
import type { Archive } from "../../../lib/archive/archive.ts";
import { ArchiveError } from "../../../lib/archive/database.ts";
import type { Retention } from "../../../lib/archive/settings.ts";
import { fullAtMs, readUsage, type Usage } from "../../../lib/archive/usage.ts";
import type { Log } from "../../../lib/log/log.ts";
import type { ArchiveStatus } from "../../api/index.ts";
import { optionalTime } from "../../api/message-json.ts";
import { pause } from "../followers/retry.ts";
import { describe } from "../problem.ts";
import type { Store } from "../store/store.ts";
import { FailureNote } from "./failure.ts";

const REFRESH_MS = 2000;

export interface ArchiveHealth {
  /** Absent while the archive cannot be read. */
  status?: ArchiveStatus;
  failure?: string;
  /** The senders that have topics past the limits. */
  unlisted: string[];
}

export class ArchiveMonitor {
  health: ArchiveHealth = { unlisted: [] };
  readonly #closing = new AbortController();
  readonly #note: FailureNote;

  constructor(
    private readonly store: Store,
    private readonly archive: Archive,
    private readonly log: Log,
    private readonly retention: Retention,
  ) {
    this.#note = new FailureNote(store);
    void this.#run();
  }

  close(): void {
    this.#closing.abort();
  }

  async refresh(): Promise<void> {
    try {
      const usage = await readUsage(this.archive, Date.now());
      const status = this.#statusOf(usage, await this.log.lagMs(usage.cursor));
      this.health = { status, failure: await this.#note.read(), unlisted: usage.unlisted };
    } catch (error) {
      if (error instanceof ArchiveError) this.health = { failure: error.message, unlisted: [] };
      else this.store.log.debug(`the archive's status is unknown: ${describe(error)}`);
    }
    this.#setMetrics();
  }

  async #run(): Promise<void> {
    for (const { signal } = this.#closing; !signal.aborted; await pause(REFRESH_MS, signal))
      if (!this.store.problem()) await this.refresh();
  }

  #statusOf(usage: Usage, lagMs: number): ArchiveStatus {
    const { messages, bytes, bytesPerDay, freeBytes } = usage;
    return {
      ...{ kind: this.archive.database.kind, messages, bytes, lagMs, bytesPerDay, freeBytes },
      since: optionalTime(usage.sinceMs),
      hourlySince: optionalTime(usage.hourlySinceMs),
      fullAt: optionalTime(fullAtMs(usage, this.retention, Date.now())),
      keepMs: this.retention.keep,
      keepHourlyMs: this.retention.keepHourly,
      limitBytes: this.retention.archiveSize,
    };
  }

  #setMetrics(): void {
    const { archiveBytes, archiveMessages, archiveLag, archiveFailing } = this.store.metrics;
    const { status, failure } = this.health;
    const labels = { archive: this.archive.database.kind };
    archiveFailing.set(labels, Number(failure !== undefined));
    // What is not known has no sample.
    for (const gauge of [archiveBytes, archiveMessages, archiveLag]) gauge.reset();
    if (!status) return;
    archiveBytes.set({ ...labels, kind: "used" }, status.bytes);
    if (status.freeBytes !== undefined) archiveBytes.set({ ...labels, kind: "free" }, status.freeBytes);
    archiveMessages.set(labels, status.messages);
    archiveLag.set(labels, status.lagMs / 1000);
  }
}
