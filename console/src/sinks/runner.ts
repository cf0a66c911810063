import { setTimeout as sleep } from "node:timers/promises";
import { type Cursor, fromStored, isBefore, START, toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { NewMessage, Sink } from "../../api/index.ts";
import { nextPage } from "../log/pages.ts";
import { describe, Refusal } from "../problem.ts";
import type { Store } from "../store/store.ts";
import { type InboundContext, type SinkType, sinkToken } from "./destination.ts";

const BACKOFF_MS = { first: 250, longest: 8000 };
const SEND_TIMEOUT_MS = 30_000;
const SAVE_INTERVAL_MS = 1000;

export interface RunnerParts {
  store: Store;
  log: Log;
  watch: Watch;
  save(name: string, sink: pb.Sink): Promise<void>;
  publish(token: string, message: NewMessage, signal: AbortSignal): Promise<unknown>;
}

/** Settles as `work` does, unless the connection is given up or the time runs out first. */
function inTime<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    const timer = setTimeout(
      () => reject(new Error(`no answer in ${SEND_TIMEOUT_MS / 1000} seconds`)),
      SEND_TIMEOUT_MS,
    ).unref();
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    });
  });
}

/** Feeds one sink from its cursor. The cursor moves only past what the destination has taken. */
export class Runner {
  state: Sink["state"] = "starting";
  error: string | undefined;
  lagMs = 0;
  readonly #stopping = new AbortController();
  readonly #finished: Promise<void>;
  #backoffMs = BACKOFF_MS.first;
  #saved: Cursor;
  #savedAtMs = 0;

  constructor(
    readonly name: string,
    readonly sink: pb.Sink,
    private readonly type: SinkType,
    private readonly parts: RunnerParts,
  ) {
    this.#saved = fromStored(sink.cursor);
    this.#finished = this.#run();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#finished;
  }

  async measureLag(): Promise<void> {
    this.lagMs = await this.parts.log.lagMs(fromStored(this.sink.cursor));
    this.parts.store.metrics.sinkLag.set({ sink: this.name }, this.lagMs / 1000);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const connection = new AbortController();
      const giveUp = (): void => connection.abort();
      signal.addEventListener("abort", giveUp);
      await this.#feed(connection).catch((error) => signal.aborted || this.#failed(describe(error)));
      giveUp();
      signal.removeEventListener("abort", giveUp);
      await sleep(this.#backoffMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
      this.#backoffMs = Math.min(2 * this.#backoffMs, BACKOFF_MS.longest);
    }
    // If this fails, the last second's messages are sent again, which every sink allows.
    await this.#save().catch(() => {});
  }

  async #feed(connection: AbortController): Promise<never> {
    const { name, sink, type } = this;
    const { log, watch } = this.parts;
    const { signal } = connection;
    const context: InboundContext = {
      firstPartition: 0,
      name,
      settings: sink,
      signal,
      fail: (error) => connection.abort(error),
      receive: (message) => this.#receive(message, signal),
    };
    const { send } = await inTime(type.connect(context), signal);
    if (type.bringIn && sink.inbound.length > 0) await inTime(type.bringIn(context), signal);
    let gap = false;
    const onGap = (): void => {
      gap = true;
    };
    const scan = new Scan(log, new Selection({ filter: sink.filter }), fromStored(sink.cursor), { onGap });
    for (;;) {
      signal.throwIfAborted();
      const { items, more } = await nextPage(scan, type.batchMessages);
      if (items.length > 0) await inTime(send(items), signal);
      this.#advanced(scan.cursor, items.length, gap);
      gap = false;
      if (Date.now() >= this.#savedAtMs + SAVE_INTERVAL_MS) await this.#save();
      if (!more) await watch.wait(scan, this.#unsaved().length > 0 ? SAVE_INTERVAL_MS : 60_000, signal);
    }
  }

  #advanced(cursor: Cursor, sent: number, gap: boolean): void {
    const { log, metrics } = this.parts.store;
    const { name, sink } = this;
    sink.cursor = toStored(cursor);
    sink.sent += sent;
    metrics.sinkMessages.inc({ sink: name, result: "sent" }, sent);
    if (gap) {
      sink.gaps++;
      metrics.sinkGaps.inc({ sink: name });
      log.warn(`the sink ${name} missed messages that were trimmed from the log before it took them`);
    }
    if (this.error) log.info(`the sink ${name} works again`);
    [this.state, this.error, this.#backoffMs] = ["running", undefined, BACKOFF_MS.first];
  }

  #failed(cause: string): void {
    const { log, metrics } = this.parts.store;
    metrics.sinkFailures.inc({ sink: this.name });
    if (cause !== this.error) log.warn(`the sink ${this.name} is failing, and will retry: ${cause}`);
    [this.state, this.error] = ["retrying", cause];
  }

  #unsaved(): number[] {
    const moved = fromStored(this.sink.cursor).map((point, partition) =>
      isBefore(this.#saved[partition] ?? START, point),
    );
    return moved.flatMap((hasMoved, partition) => (hasMoved ? [partition] : []));
  }

  async #save(): Promise<void> {
    const { name, sink, parts } = this;
    const [cursor, moved] = [fromStored(sink.cursor), this.#unsaved()];
    if (moved.length === 0) return;
    // The cursor goes first: a hold ahead of it would let the log be trimmed of what a restart reads again.
    await parts.save(name, sink);
    if (sink.block)
      await Promise.all(
        moved.map((partition) => parts.log.hold(sinkToken(name), partition, cursor[partition])),
      );
    [this.#saved, this.#savedAtMs] = [cursor, Date.now()];
  }

  async #receive(message: NewMessage, signal: AbortSignal): Promise<void> {
    const { log, metrics } = this.parts.store;
    try {
      await this.parts.publish(sinkToken(this.name), message, signal);
      metrics.sinkMessages.inc({ sink: this.name, result: "received" });
    } catch (error) {
      if (!(error instanceof Refusal) || error.status >= 500) throw error;
      metrics.sinkMessages.inc({ sink: this.name, result: "refused" });
      log.warn(`the sink ${this.name} dropped a message from its broker, which was refused (${error.code})`);
    }
  }
}
