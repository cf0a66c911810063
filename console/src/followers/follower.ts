import { once } from "node:events";
import type { Log } from "../../../lib/log/log.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { Logger } from "../../../lib/service/log.ts";
import { describe } from "../problem.ts";
import type { Connection, Job } from "./job.ts";
import type { Lease } from "./leases.ts";
import { Pages } from "./pages.ts";
import { Place } from "./place.ts";
import { Backoff, keepConnected, pause } from "./retry.ts";

const SAVE_INTERVAL_MS = 1000;
const IDLE_MS = 60_000;
const LEASE_POLL_MS = 100;
/** A connection that breaks sooner than this has not shown that the fault is over. */
const STEADY_MS = 2000;

export interface FollowerParts {
  log: Log;
  watch: Watch;
  lease: Lease;
  logger: Logger;
}

/** Feeds one job from the log, in batches. Its cursor moves only past what the job is done with. */
export class Follower {
  readonly #stopping = new AbortController();
  readonly #backoff = new Backoff();
  readonly #finished: Promise<unknown>;
  readonly #errors = { log: "", alongside: "" };
  #waking = new AbortController();
  #place: Place | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #saveAtMs = 0;

  constructor(
    readonly job: Job,
    private readonly partitions: number[],
    private readonly parts: FollowerParts,
  ) {
    const onFailure = (error: unknown) => this.#failed("log", describe(error));
    const feeding = keepConnected((it) => this.#feed(it), onFailure, this.#backoff, this.#stopping.signal);
    this.#finished = Promise.all([feeding, job.alongside && this.#runAlongside()]);
  }

  nudge(): void {
    this.job.nudge();
    this.#waking.abort();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#waking.abort();
    await this.#finished;
    // If this fails, the last second's messages are given to the job again, which every job allows.
    await this.#save().catch(() => {});
  }

  async #feed(connection: Connection): Promise<void> {
    const { job, partitions } = this;
    const { log, watch, lease, logger } = this.parts;
    if (job.stage) this.#place = undefined;
    this.#place ??= await Place.load(job, partitions, log, lease);
    const place = this.#place;
    connection.signal.addEventListener("abort", () => this.#waking.abort());
    await connection.inTime(() => job.connect(connection));
    const pages = new Pages(log, watch, job, partitions, place.read);
    for (let retryAtMs = 0; !this.#stopping.signal.aborted; ) {
      connection.signal.throwIfAborted();
      if (this.#waking.signal.aborted) this.#waking = new AbortController();
      const { signal } = this.#waking;
      if (!lease.valid) {
        await pause(LEASE_POLL_MS, signal);
        continue;
      }

      // After a failure the job first finishes what it has, so that its batches do not grow with each attempt.
      const page = job.wantsMore ? await pages.next() : undefined;
      if (page) {
        job.add(page.records);
        place.gave(page.records.length, page.cursor);
      }
      if (page?.gap) {
        place.gaps++;
        job.report("gap");
        logger.warn(`${job.title} missed messages that were trimmed from the log before it took them`);
      }

      const retry = performance.now() >= retryAtMs;
      const caughtUp = page?.more === false;
      const stuck = await job.work({ retry, caughtUp, cursor: place.settled, save: () => this.#save(true) });
      place.settle();
      if (!stuck) {
        retryAtMs = 0;
        this.#backoff.reset();
        await this.#recovered("log");
      } else if (retry) {
        retryAtMs = performance.now() + this.#backoff.next();
        await this.#failed("log", stuck);
      }
      if (performance.now() >= this.#saveAtMs) await this.#save();

      const saveInMs = place.isSaved(this.#error) ? IDLE_MS : this.#saveAtMs - performance.now();
      const waitMs = Math.min(
        saveInMs,
        job.idleMs ?? IDLE_MS,
        stuck ? retryAtMs - performance.now() : IDLE_MS,
      );
      if (!job.wantsMore) await pause(waitMs, signal);
      else if (page && !page.more) await pages.wait(Math.max(0, waitMs), signal);
    }
  }

  #runAlongside(): Promise<void> {
    const [backoff, stopping] = [new Backoff(), this.#stopping.signal];
    const use = async (connection: Connection): Promise<void> => {
      const { signal } = connection;
      await connection.inTime(async () => this.job.alongside?.(connection));
      await pause(STEADY_MS, signal);
      signal.throwIfAborted();
      backoff.reset();
      await this.#recovered("alongside");
      if (!signal.aborted) await once(signal, "abort");
      signal.throwIfAborted();
    };
    return keepConnected(use, (error) => this.#failed("alongside", describe(error)), backoff, stopping);
  }

  get #error(): string {
    return this.#errors.log || this.#errors.alongside;
  }

  async #failed(source: "log" | "alongside", cause: string): Promise<void> {
    const { job } = this;
    job.report("failure");
    if (cause !== this.#errors[source])
      this.parts.logger.warn(`${job.title} is failing, and will retry: ${cause}`);
    this.#errors[source] = cause || "an unknown error";
    await this.#save().catch(() => {});
  }

  async #recovered(source: "log" | "alongside"): Promise<void> {
    if (!this.#errors[source]) return;
    this.#errors[source] = "";
    if (!this.#error) this.parts.logger.info(`${this.job.title} works again`);
    await this.#save().catch(() => {});
  }

  /** One at a time, so that an older cursor never overwrites a newer one. */
  #save(evenIfUnchanged = false): Promise<void> {
    const saving = this.#saving.then(async () => {
      const place = this.#place;
      place?.settle();
      if (!place || (place.isSaved(this.#error) && !evenIfUnchanged)) return;
      this.#saveAtMs = performance.now() + SAVE_INTERVAL_MS;
      await place.save(this.#error);
    });
    this.#saving = saving.catch(() => {});
    return saving;
  }
}
