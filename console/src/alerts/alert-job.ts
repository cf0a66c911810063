// One alert as a follower. Its cursor, its watches and its messages are stored in one write, so after any failure
// it starts again from what is stored, and raises and clears nothing twice.
import { numbersIn } from "../../../lib/archive/addon.ts";
import type { Archive } from "../../../lib/archive/archive.ts";
import type { Cursor } from "../../../lib/log/cursor.ts";
import type { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import type { pb } from "../../../proto/ts/server.ts";
import { LIMITS } from "../../api/limits.ts";
import type { Directory } from "../clients/directory.ts";
import type { Connection, Job, Round } from "../followers/job.ts";
import { Backoff, pause } from "../followers/retry.ts";
import { describe } from "../problem.ts";
import type { Ear } from "./ear.ts";
import { reconnectMs } from "./hearing.ts";
import { Ledger } from "./ledger.ts";
import { Roster } from "./roster.ts";
import type { Horizon, Now } from "./rules.ts";
import { lastHeard } from "./seeds.ts";
import { identityOf, messageOf, type StoredAlerts } from "./stored.ts";
import { Tracker } from "./tracker.ts";

const SWEEP_MS = 500;
const ROSTER_MS = 5000;
/** How stale the list of clients may be while messages arrive. An alert's message can be dated this much early. */
const BUSY_ROSTER_MS = 1000;
/** How often the listening clock (see hearing.ts) is stored. A crash can delay an alert by this much. */
const CLOCK_SAVE_MS = 10_000;
const COMPLAINT_MS = 60_000;
const NO_ROOM = `it is skipping some topics, as it watches at most ${LIMITS.alertWatches.toLocaleString("en")} at once, ${LIMITS.alertTopicsPerSender.toLocaleString("en")} of one client, and ${LIMITS.alertTopicsPerToken.toLocaleString("en")} of one token or bridge; narrow its filter`;

export interface AlertParts {
  stored: StoredAlerts;
  ear: Ear;
  directory: Directory;
  archive: Archive | undefined;
}

interface Seeding {
  records?: pb.Record[];
  error?: string;
}

export class AlertJob implements Job {
  readonly id: string;
  readonly createdAtMs: number;
  readonly revision: number;
  readonly start: Cursor;
  readonly title: string;
  readonly storedAt: [key: string, field: string];
  readonly filter: string;
  readonly blocks = false;
  readonly batchMessages = 1000;
  readonly sent = 0;
  readonly wantsMore = true;
  readonly #roster: Roster;
  #loaded: { ledger: Ledger; tracker: Tracker } | undefined;
  /** A write was begun that is not known to have been made. */
  #inDoubt = false;
  #records: pb.Record[] = [];
  /** Set while the archive is being asked for its senders. The alert works without them meanwhile. */
  #seeding: Seeding | undefined;
  /**
   * The listening clock at the last sweep. The log is read to its end between sweeps, so every message up to that time
   * has been seen.
   */
  #horizon: Horizon | undefined;
  /** Why time is not being counted, if any watch waits for it. */
  #pauseReason = "";
  /** As `Listening.resumedMs`, but for outages that only this job knows of: a restart, or a gap in the log. */
  #resumedMs = 0;
  readonly #dueAtMs = { sweep: 0, roster: 0, clocks: 0, complaintEnds: 0 };

  constructor(
    private readonly name: string,
    private readonly alert: pb.Alert,
    private readonly partitions: number[],
    private readonly parts: AlertParts,
  ) {
    ({
      id: this.id,
      createdAtMs: this.createdAtMs,
      revision: this.revision,
      start: this.start,
    } = identityOf(name, alert));
    this.title = `the alert ${name}`;
    this.storedAt = [parts.stored.settings.key, name];
    this.filter = alert.filter;
    this.#roster = new Roster(parts.directory);
  }

  get note(): Uint8Array {
    return Buffer.from(this.#pauseReason);
  }

  get unsettled(): number {
    return this.#records.length;
  }

  get idleMs(): number | undefined {
    return this.#seeding || this.#loaded?.tracker.watches.size ? SWEEP_MS : undefined;
  }

  resume(note: Uint8Array): void {
    this.#pauseReason = Buffer.from(note).toString();
  }

  nudge(): void {}

  report(event: "failure" | "gap"): void {
    // What was trimmed may have been some sender's only message.
    if (event === "gap") this.#resumedMs = this.#now().clockMs;
  }

  async connect({ signal }: Connection): Promise<void> {
    [this.#loaded, this.#horizon, this.#inDoubt, this.#records] = [undefined, undefined, false, []];
    this.parts.ear.useUntil(signal);
    const ledger = new Ledger(this.name, this.parts.stored);
    const { clockMs, wallMs } = this.#now();
    const watches = await ledger.load(this.partitions, clockMs);
    await this.#roster.refresh();
    signal.throwIfAborted();
    // The whole system may have been down since the last write.
    if (watches.length > 0) this.#resumedMs = clockMs + reconnectMs(wallMs - ledger.storedAtMs);
    this.#loaded = { ledger, tracker: new Tracker(this.alert, watches, numbersIn) };
    const unseeded = this.alert.silentMs > 0 ? ledger.unseeded(this.alert.changedAtMs) : [];
    const { archive } = this.parts;
    this.#seeding = archive && unseeded.length > 0 ? {} : undefined;
    if (archive && this.#seeding) void this.#findSeeds(archive, unseeded, this.#seeding, signal);
  }

  add(records: pb.Record[]): void {
    this.#records.push(...records);
  }

  async work(round: Round): Promise<string | undefined> {
    if (!this.#loaded) return undefined;
    const { ledger, tracker } = this.#loaded;
    const { watches } = tracker;
    const save = async (): Promise<void> => {
      await round.save();
      this.#requireCertainty();
    };
    this.#requireCertainty();
    while (!tracker.endOutdated()) await save();
    if (this.#needsRoster(tracker)) await this.#roster.refresh();
    const now = this.#now();
    for (const record of this.#records.splice(0)) {
      const watch = tracker.watchOf(record);
      if (watch && this.#roster.hasChangedHands(watch, record.receivedAtMs))
        watches.end(watch, "client_removed");
      tracker.read(record, now);
    }
    if (watches.unstored > 0) await save();
    if (this.#seeding?.records) {
      for (const _ of tracker.seed(this.#seeding.records, now)) await save();
      ledger.markSeeded(this.alert.changedAtMs);
      [this.#seeding, this.#dueAtMs.clocks] = [undefined, 0];
      await save();
    }

    if (round.caughtUp && watches.size > 0 && performance.now() >= this.#dueAtMs.sweep) {
      await this.#sweep(tracker, save);
      if (watches.unstored > 0 || performance.now() >= this.#dueAtMs.clocks) await save();
    }
    const isTimed = watches.size > 0 && this.alert.silentMs + this.alert.forMs > 0;
    const pauseReason = (isTimed && this.parts.ear.stoppedBy()) || "";
    if (pauseReason !== this.#pauseReason) {
      this.#pauseReason = pauseReason;
      await save();
    }
    if (watches.refused > 0)
      [watches.refused, this.#dueAtMs.complaintEnds] = [0, performance.now() + COMPLAINT_MS];
    return performance.now() < this.#dueAtMs.complaintEnds ? NO_ROOM : this.#seeding?.error;
  }

  stage(write: GuardedWrite): (() => void) | undefined {
    this.#requireCertainty();
    if (!this.#loaded) return undefined;
    this.#inDoubt = true;
    const { ledger, tracker } = this.#loaded;
    const [changes, now] = [tracker.watches.take(), this.#now()];
    const everyClock = tracker.watches.size > 0 && performance.now() >= this.#dueAtMs.clocks;
    if (everyClock) this.#dueAtMs.clocks = performance.now() + CLOCK_SAVE_MS;
    ledger.stage(write, changes, now, everyClock);
    for (const notice of changes.notices) write.publish(messageOf(this.name, notice, this.#roster));
    return () => {
      this.#inDoubt = false;
      const { alertMessages } = this.parts.stored.store.metrics;
      for (const { state } of changes.notices) alertMessages.inc({ alert: this.name, state });
    };
  }

  /**
   * Whether to read the list of clients again, so that a new client does not inherit the watch of a removed one with
   * the same name. Senders that send steadily do not force a read.
   */
  #needsRoster(tracker: Tracker): boolean {
    const isStale = Date.now() - this.#roster.asOfMs > BUSY_ROSTER_MS;
    return this.#records.some((record) => isStale || tracker.watchOf(record)?.talking === false);
  }

  async #findSeeds(
    archive: Archive,
    partitions: number[],
    seeding: Seeding,
    signal: AbortSignal,
  ): Promise<void> {
    for (const backoff = new Backoff(); !signal.aborted; await pause(backoff.next(), signal)) {
      try {
        seeding.records = await lastHeard(archive, partitions, this.filter);
        return;
      } catch (error) {
        seeding.error = `it watches only recent senders until the archive can be read: ${describe(error)}`;
      }
    }
  }

  async #sweep(tracker: Tracker, save: () => Promise<void>): Promise<void> {
    const [earlier, listening] = [this.#horizon, this.parts.ear.read()];
    const horizon = {
      confirmedMs: earlier?.confirmedMs ?? Number.NEGATIVE_INFINITY,
      resumedMs: Math.max(listening.resumedMs, this.#resumedMs),
    };
    this.#horizon = listening;
    this.#dueAtMs.sweep = performance.now() + SWEEP_MS / 2;
    if (performance.now() < this.#dueAtMs.roster && !tracker.hasDue(horizon)) return;
    await this.#roster.refresh();
    this.#dueAtMs.roster = performance.now() + ROSTER_MS;
    for (const _ of tracker.sweep(horizon, Date.now(), (watch) => this.#roster.isGone(watch))) await save();
  }

  #now(): Now {
    return { wallMs: Date.now(), clockMs: this.parts.ear.read().nowMs };
  }

  #requireCertainty(): void {
    if (this.#inDoubt) throw new Error("its last write was not confirmed, so it reads its state again");
  }
}
