// The log as server-sent events.
import { Readable } from "node:stream";
import { formatCursor } from "../../../lib/log/cursor.ts";
import type { Scan } from "../../../lib/log/scan.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { Problem } from "../../api/index.ts";
import { messageJson } from "../../api/message-json.ts";
import type { Veil } from "../auth/veil.ts";
import { nextRecords } from "./pages.ts";

/** How often a stream shows that it is alive. */
const HEARTBEAT_MS = 5000;
const PAGE_MESSAGES = 1000;

/** Streams that keep up are given the same records, so each is made into text once. */
const events = new WeakMap<pb.Record, string>();

function eventOf(record: pb.Record): string {
  let event = events.get(record);
  if (event === undefined) {
    event = `data: ${JSON.stringify(messageJson(record))}\n`;
    events.set(record, event);
  }
  return event;
}

export interface StreamParts {
  scan: Scan;
  watch: Watch;
  veil: Veil;
  confirmToken(): Promise<void>;
  problemOf(error: unknown): Problem;
  /** Aborts when the caller hangs up. */
  signal: AbortSignal;
}

/** Not a generator, which would keep each batch's text while it waits, and so long enough to make it costly garbage. */
export class EventStream extends Readable {
  #dueAtMs = performance.now() + HEARTBEAT_MS;
  #more = true;

  constructor(private readonly parts: StreamParts) {
    super({ objectMode: true, highWaterMark: 1 });
    this.push(`retry: 1000\n${this.#idLine()}`);
  }

  override _read(): void {
    this.#pushNext().catch((error) => {
      this.push(`event: problem\ndata: ${JSON.stringify(this.parts.problemOf(error))}\n\n`);
      this.push(null);
    });
  }

  async #pushNext(): Promise<void> {
    const { scan, watch, confirmToken, signal } = this.parts;
    for (;;) {
      if (!this.#more) await watch.wait(scan, this.#dueAtMs - performance.now(), signal);
      if (signal.aborted) return void this.push(null);
      const due = performance.now() >= this.#dueAtMs;
      if (due) this.#dueAtMs = performance.now() + HEARTBEAT_MS;
      const { records, more } = await nextRecords(scan, PAGE_MESSAGES);
      this.#more = more;
      if (records.length === 0 && !due) continue;
      await confirmToken();
      // The last event of a batch carries the cursor: one for each message would outweigh the messages.
      return void this.push(records.map(eventOf).join("\n") + this.#idLine());
    }
  }

  #idLine(): string {
    const { scan, veil } = this.parts;
    return `id: ${veil.hide(formatCursor(scan.cursor))}\n\n`;
  }
}
