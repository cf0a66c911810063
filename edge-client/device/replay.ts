// Sends the rows of a CSV file, one message each, to sensors/NAME/csv.
import { CsvError, type Reading, type ReadingOptions, readReadings } from "../../lib/csv/index.ts";
import type { Client } from "../src/api.ts";
import { describe } from "../src/errors.ts";

// The whole file is read before any row is sent, so that a bad one sends nothing.
const LARGEST_FILE_MIB = 20;
// Rows to one write of the outbox, at full speed.
const ROWS_AT_ONCE = 500;

export class Replay {
  /** Each row as it stands in the file, or as a JSON object by column. */
  format: "text" | "json" = "text";
  /** Zero is as fast as it goes. */
  pauseMs = 0;
  /** The file does not show its decimal mark, so the user is asked. */
  asksDecimal = false;
  rows: Reading[] = [];
  notes: string[] = [];
  problem: string | undefined;
  /** How many rows have gone into the outbox, and then how many have a receipt. */
  queued = 0;
  stored = 0;
  running: AbortController | undefined;
  #file: File | undefined;
  readonly #client: Client;
  readonly #changed: () => void;

  constructor(client: Client, changed: () => void) {
    this.#client = client;
    this.#changed = changed;
  }

  async choose(file: File | undefined): Promise<void> {
    this.#file = file;
    this.asksDecimal = false;
    await this.readWith(undefined);
  }

  async readWith(decimal: ReadingOptions["decimal"]): Promise<void> {
    Object.assign(this, { rows: [], notes: [], problem: undefined, queued: 0, stored: 0 });
    const file = this.#file;
    try {
      if (file && file.size > LARGEST_FILE_MIB * 2 ** 20) {
        throw new CsvError(`it is over ${LARGEST_FILE_MIB} MiB; split it, or use edgeseal pub --csv`);
      }
      const read = file && readReadings(new Uint8Array(await file.arrayBuffer()), { decimal });
      if (read && file === this.#file) [this.rows, this.notes] = [read.readings, read.notes];
    } catch (cause) {
      this.problem = `${file?.name}: ${describe(cause)}`;
      this.asksDecimal ||= cause instanceof CsvError && cause.detail.includes("decimal mark");
    }
    this.#changed();
  }

  /** Goes on from where it was stopped, or starts over if it had finished. */
  async start(): Promise<void> {
    if (this.queued === this.rows.length) this.queued = this.stored = 0;
    const running = new AbortController();
    this.running = running;
    this.problem = undefined;
    this.#changed();
    while (this.queued < this.rows.length && !running.signal.aborted) {
      // Rows are not piled up in memory behind a full outbox.
      const room = this.queued - this.stored < 100 * ROWS_AT_ONCE;
      if (room) this.#send(this.rows.slice(this.queued, this.queued + (this.pauseMs > 0 ? 1 : ROWS_AT_ONCE)));
      await new Promise((resolve) => setTimeout(resolve, room ? this.pauseMs : 100));
    }
    if (this.running === running) this.stop();
  }

  stop(): void {
    this.running?.abort();
    this.running = undefined;
    this.#changed();
  }

  #send(rows: Reading[]): void {
    const topic = `sensors/${this.#client.name}/csv`;
    const all = this.rows;
    this.queued += rows.length;
    for (const { line, text, json } of rows) {
      const options = { contentType: this.format === "text" ? "text/csv" : "application/json" };
      this.#client.publish(topic, this.format === "text" ? text : json, options).then(
        () => {
          if (all === this.rows) this.stored++;
          this.#changed();
        },
        (cause) => {
          this.problem ??= `line ${line}: ${describe(cause)}`;
          this.stop();
        },
      );
    }
  }
}
