// A back end that reads the event stream, and resumes from its last id whenever the stream ends.
import { setTimeout as sleep } from "node:timers/promises";
import type { Message } from "../../../console/api/index.ts";
import { until } from "../../support/system.ts";
import { Witness } from "../checker.ts";
import { sight, topicOf } from "../payload.ts";

const RECONNECT_MS = 100;

export class StreamReader {
  readonly witness = new Witness();
  resumptions = 0;
  /** Why the stream last ended. */
  lastEnd = "it has not ended";
  #lastId = "";
  #stalled: Promise<void> | undefined;
  readonly #closing = new AbortController();

  constructor(
    private readonly consoleUrl: string,
    private readonly token: string,
  ) {}

  async open(): Promise<void> {
    void this.#follow();
    await until(
      () => this.#lastId,
      () => `the stream's first id: ${this.lastEnd}`,
    );
  }

  /** It reads nothing until the returned function is called. */
  stall(): () => void {
    let resume = () => {};
    this.#stalled = new Promise((resolve) => {
      resume = resolve;
    });
    return resume;
  }

  close(): void {
    this.#closing.abort();
  }

  async #follow(): Promise<void> {
    for (; !this.#closing.signal.aborted; await sleep(RECONNECT_MS))
      this.lastEnd = await this.#read().catch(String);
  }

  /** Gives why it ended. */
  async #read(): Promise<string> {
    const query = new URLSearchParams({ filter: topicOf("+") });
    const response = await fetch(`${this.consoleUrl}/api/v1/messages/stream?${query}`, {
      headers: { authorization: `Bearer ${this.token}`, "last-event-id": this.#lastId },
      signal: this.#closing.signal,
    });
    if (!response.ok || !response.body) return response.text();
    if (this.#lastId) this.resumptions++;
    // A batch counts only once its id has come, as a resumed stream sends all after the last id again.
    const batch: string[] = [];
    let unread = "";
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (unread + chunk).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("data: ")) batch.push(line.slice("data: ".length));
        if (line.startsWith("id: ")) this.#accept(batch.splice(0), line.slice("id: ".length));
      }
      await this.#stalled;
    }
    // An event named `problem` has no id, so it is what is left.
    return batch.at(-1) ?? "the console closed it";
  }

  #accept(batch: string[], id: string): void {
    for (const data of batch) {
      const { from, topic, text = "" }: Message = JSON.parse(data);
      this.witness.see(sight(from, topic, text));
    }
    this.#lastId = id;
  }
}
