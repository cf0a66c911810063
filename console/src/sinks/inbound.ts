// Publishes what bridges bring in. It has a session of its own, which is opened only once a bridge needs it.
import type { NewMessage } from "../../api/index.ts";
import { Records } from "../clients/records.ts";
import type { Connection } from "../followers/job.ts";
import { pause } from "../followers/retry.ts";
import { Refusal } from "../problem.ts";
import { Publisher } from "../publish/publisher.ts";
import type { Store } from "../store/store.ts";
import { sinkToken } from "./destination.ts";

const POLL_MS = 50;
/** After this long without a link, the sink says so. */
const PATIENCE_MS = 30_000;
const WARNING_INTERVAL_MS = 10_000;

export class Inbound {
  readonly #publisher: Publisher;
  #starting: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    gateway: string,
  ) {
    this.#publisher = new Publisher(store, new Records(store), gateway);
  }

  get linked(): boolean {
    return !this.#publisher.problem();
  }

  /** Gives the `receive` of one connection to a broker. */
  async open(
    sink: string,
    { signal, stopping }: Connection,
  ): Promise<(message: NewMessage) => Promise<void>> {
    await this.#start();
    const { log, metrics } = this.store;
    const count = (result: string): void => metrics.sinkMessages.inc({ sink, result });
    const isOpen = (): boolean => this.linked && !stopping.aborted;
    let outage: Promise<void> | undefined;
    let warnAtMs = 0;
    return async (message) => {
      // It waits, since failing would have the broker send again all that is on its way already.
      if (!outage && !isOpen())
        outage = this.#until(isOpen, signal).finally(() => {
          outage = undefined;
        });
      if (outage) await outage;
      try {
        await this.#publisher.publish(sinkToken(sink), message, signal);
        count("received");
      } catch (error) {
        if (!(error instanceof Refusal) || error.status >= 500) throw error;
        count("refused");
        if (performance.now() < warnAtMs) return;
        warnAtMs = performance.now() + WARNING_INTERVAL_MS;
        log.warn(`the sink ${sink} dropped a message from its broker, which was refused (${error.code})`);
      }
    };
  }

  close(): Promise<void> {
    return this.#publisher.close();
  }

  async #until(isOpen: () => boolean, signal: AbortSignal): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; !isOpen(); await pause(POLL_MS, signal)) {
      signal.throwIfAborted();
      // The next connection starts the client again, if it has stopped.
      if (performance.now() > deadline) throw new Error(this.#publisher.problem());
    }
  }

  #start(): Promise<void> {
    this.#starting ??= this.#publisher.start().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }
}
