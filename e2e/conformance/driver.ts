// One running driver, as the rows see it.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { limitFileSize } from "../support/file-size.ts";
import { until } from "../support/system.ts";
import { formatLine, type Line, parseLine, type Values } from "./lines.ts";

type Fields = Line["fields"];

function groupOf(pid: string): number | undefined {
  try {
    return Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ")[2]);
  } catch {
    return undefined;
  }
}

export class Driver {
  readonly #child: ChildProcess;
  readonly #exited: Promise<number | null>;
  readonly #events: Line[] = [];
  readonly #note: (text: string) => void;
  #answer: ((line: Line) => void) | undefined;
  #running = true;
  #dismissed = false;

  constructor([program, ...args]: string[], env: NodeJS.ProcessEnv, note: (text: string) => void) {
    this.#note = note;
    this.#child = spawn(program, args, { env: { ...process.env, ...env }, detached: true });
    this.#child.stdin.on("error", () => {});
    createInterface(this.#child.stderr).on("line", (text) => note(`! ${text}`));
    createInterface(this.#child.stdout).on("line", (text) => {
      note(`< ${text}`);
      const line = parseLine(text);
      if (line.word === "ok" || line.word === "error") this.#answer?.(line);
      else this.#events.push(line);
    });
    this.#exited = once(this.#child, "close").then(([status, signal]) => {
      note(`ended with ${signal ?? status}`);
      this.#running = false;
      return status;
    });
  }

  /** It ended when no row had told it to, as after a sanitizer's report. */
  get crashed(): boolean {
    return !this.#running && !this.#dismissed;
  }

  /** Gives the answer's fields, among which an error has `code`. */
  async attempt(word: string, values?: Values): Promise<Fields> {
    const text = formatLine(word, values);
    this.#note(`> ${text}`);
    const answer = new Promise<Line>((resolve) => {
      this.#answer = resolve;
    });
    this.#child.stdin.write(`${text}\n`);
    const line = await Promise.race([answer, this.#exited.then(() => undefined)]);
    if (!line) throw new Error(`the driver ended with no answer to ${word}`);
    return line.word === "ok" ? line.fields : { code: line.fields.code || "(no code)" };
  }

  /** Throws unless the answer is `ok`. */
  async call(word: string, values?: Values): Promise<Fields> {
    const fields = await this.attempt(word, values);
    if (fields.code) throw new Error(`${word} failed with ${fields.code}`);
    return fields;
  }

  /** The code that the command fails with, if it fails. */
  async failure(word: string, values?: Values): Promise<string | undefined> {
    return (await this.attempt(word, values)).code;
  }

  lines(word: string): Line[] {
    return this.#events.filter((line) => line.word === word);
  }

  /** Waits until there are `count` such events, and gives all that there are. */
  async events(word: string, count = 1, wanted: Fields = {}): Promise<Fields[]> {
    const matching = () =>
      this.lines(word)
        .map(({ fields }) => fields)
        .filter((fields) => Object.keys(wanted).every((key) => fields[key] === wanted[key]));
    const what = () => `${count} of "${formatLine(word, wanted)}", with ${matching().length} so far`;
    await until(() => matching().length >= count || !this.#running, what);
    if (matching().length < count) throw new Error(`the driver ended before ${what()}`);
    return matching();
  }

  /** The payloads that its handlers have had, once there are `count`. */
  async received(count: number): Promise<string[]> {
    return (await this.events("message", count)).map(({ payload }) => payload);
  }

  /** To the driver and its children. */
  signal(signal: NodeJS.Signals): void {
    if (!this.#running) return;
    this.#note(signal);
    try {
      process.kill(-this.#child.pid, signal);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }

  async limitFileSize(bytes: number | "unlimited"): Promise<void> {
    const group = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && groupOf(pid) === this.#child.pid);
    for (const pid of group) await limitFileSize(Number(pid), bytes);
  }

  async kill(): Promise<void> {
    this.#dismissed ||= this.#running;
    this.signal("SIGKILL");
    await this.#exited;
  }

  async close(): Promise<void> {
    this.#dismissed = true;
    await this.call("close");
    const status = await this.#exited;
    if (status !== 0) throw new Error(`the driver ended with status ${status}`);
  }
}
