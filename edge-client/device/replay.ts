// Sends the rows of a CSV file, one message each, to sensors/NAME/csv.
import {
  CsvError,
  type Note,
  type OptionName,
  type Reading,
  type ReadingOptions,
  readReadings,
} from "../../lib/csv/index.ts";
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
  /** Each new file begins with empty fields. */
  filesChosen = 0;
  options: ReadingOptions = {};
  /** The option that would settle the problem. */
  asks: OptionName | undefined;
  /** From the last reading that worked, so that a wrong choice of column can be changed. */
  columns: string[] = [];
  rows: Reading[] = [];
  notes: Note[] = [];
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

  /** Some rows are sent and some are not. Reading the file anew would send the first ones twice. */
  get isUnderWay(): boolean {
    return this.running !== undefined || (this.queued > 0 && this.queued < this.rows.length);
  }

  get hasFile(): boolean {
    return this.#file !== undefined;
  }

  async choose(file: File | undefined): Promise<void> {
    this.#file = file;
    this.filesChosen++;
    this.options = {};
    this.columns = [];
    await this.readWith({});
  }

  /** Reads the file again, with these options changed. */
  async readWith(changes: ReadingOptions): Promise<void> {
    const options = { ...this.options, ...changes };
    // A time column is chosen for the sake of charts, and those need JSON.
    if (changes.timeColumn && !this.options.timeColumn) this.format = "json";
    // These may rename the columns.
    if (["encoding", "headerLine", "columns"].some((name) => name in changes)) options.timeColumn = undefined;
    Object.assign(this, {
      options,
      rows: [],
      notes: [],
      problem: undefined,
      asks: undefined,
      queued: 0,
      stored: 0,
    });
    const file = this.#file;
    try {
      if (file && file.size > LARGEST_FILE_MIB * 2 ** 20) {
        throw new CsvError(`it is over ${LARGEST_FILE_MIB} MiB; split it, or use edgeseal pub --csv`);
      }
      const bytes = file && new Uint8Array(await file.arrayBuffer());
      // The user has chosen again meanwhile.
      if (options !== this.options) return;
      if (bytes)
        ({ readings: this.rows, notes: this.notes, columns: this.columns } = readReadings(bytes, options));
    } catch (cause) {
      this.problem = `${file?.name}: ${describe(cause)}`;
      this.asks = cause instanceof CsvError ? cause.option : undefined;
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
    for (const { line, text, json, timeMs } of rows) {
      const options = { contentType: this.format === "text" ? "text/csv" : "application/json", timeMs };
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
