// Runs the followers beside the console, with an event loop and a heap of their own.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Logger } from "../../../lib/service/log.ts";
import { describe } from "../problem.ts";
import type { FollowerSettings } from "../settings.ts";

export type ThreadRequest = "metrics" | "stop";

const RESTART_MS = 1000;
const METRICS_TIMEOUT_MS = 2000;
const STOP_TIMEOUT_MS = 5000;

export class FollowerThread {
  #worker: Worker | undefined;
  #restart: NodeJS.Timeout | undefined;
  #metrics: object[] = [];
  #closed = false;

  constructor(
    private readonly program: URL,
    private readonly settings: FollowerSettings,
    private readonly log: Logger,
  ) {
    this.#start();
  }

  /** As prom-client's JSON. They are the last that it gave, if it is too busy to answer. */
  async metrics(): Promise<object[]> {
    await this.#ask("metrics", "message", METRICS_TIMEOUT_MS);
    return this.#metrics;
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#restart);
    await this.#ask("stop", "exit", STOP_TIMEOUT_MS);
  }

  #start(): void {
    this.#worker = new Worker(this.program, { workerData: this.settings })
      .on("message", (metrics: object[]) => {
        this.#metrics = metrics;
      })
      .on("error", (error) =>
        this.log.error(`the followers failed, and will start again: ${describe(error)}`),
      )
      .on("exit", () => {
        this.#worker = undefined;
        if (!this.#closed) this.#restart = setTimeout(() => this.#start(), RESTART_MS);
      });
  }

  async #ask(request: ThreadRequest, answer: string, timeoutMs: number): Promise<void> {
    if (!this.#worker) return;
    this.#worker.postMessage(request);
    await once(this.#worker, answer, { signal: AbortSignal.timeout(timeoutMs) }).catch(() => {});
  }
}
