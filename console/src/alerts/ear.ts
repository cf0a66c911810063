import { keys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { pause } from "../followers/retry.ts";
import { describe } from "../problem.ts";
import type { Store } from "../store/store.ts";
import { Hearing, type Listening } from "./hearing.ts";

const RETRY_MS = 200;
const LARGEST_REPORT_BYTES = 64 * 1024;

/** Feeds the listening clock with the services' reports, for as long as some alert needs it. */
export class Ear {
  readonly #hearing: Hearing;
  #users = 0;
  #unused = new AbortController();

  constructor(private readonly store: Store) {
    this.#hearing = new Hearing(store);
  }

  read(): Listening {
    return this.#hearing.read(performance.now());
  }

  stoppedBy(): string | undefined {
    return this.#hearing.stoppedBy(performance.now());
  }

  useUntil(signal: AbortSignal): void {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => --this.#users === 0 && this.#unused.abort());
    if (this.#users++ > 0) return;
    this.#hearing.startOver();
    this.#unused = new AbortController();
    void this.#listen("worker", keys.workerStatus, this.#unused.signal);
    void this.#listen("gateway", keys.gatewayStatus, this.#unused.signal);
  }

  async #listen(kind: "worker" | "gateway", channel: string, signal: AbortSignal): Promise<void> {
    const { store } = this;
    const complain = (error: unknown): void => store.log.debug(`no report on ${channel}: ${describe(error)}`);
    const take = (bytes: Buffer): void => {
      if (bytes.length > LARGEST_REPORT_BYTES) return;
      try {
        const report = kind === "worker" ? store.open([channel, ""], bytes) : bytes;
        if (report) this.#hearing.hear(kind, pb.ServiceStatus.decode(report), performance.now());
      } catch (error) {
        complain(error);
      }
    };
    for (; !signal.aborted; await pause(RETRY_MS, signal)) {
      const listener = store.link.ready && (await store.link.listen([channel], take).catch(complain));
      if (!listener) continue;
      const close = (): void => listener.close();
      if (signal.aborted) return close();
      signal.addEventListener("abort", close);
      await listener.ended;
      signal.removeEventListener("abort", close);
    }
  }
}
