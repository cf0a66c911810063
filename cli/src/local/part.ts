import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, note, printable } from "../output.ts";
import { findProgram } from "../programs.ts";
import { identify, isAlive, type PartRecord, type ProcessId } from "./run-record.ts";

export interface PartSpec {
  name: string;
  command: string[];
  /** An undefined value removes the variable. */
  env?: NodeJS.ProcessEnv;
  ops?: string;
  /** Says why it is not ready yet, or nothing once it is. */
  problem(): Promise<string | undefined>;
}

const STOP_MS = 15_000;
const STEADY_MS = 10_000;
const FIRST_RESTART_MS = 100;
const LONGEST_RESTART_MS = 3000;

// Redis's advice on kernel settings at every start. `edgeseal doctor` gives the part that matters.
const REDIS_ADVICE =
  /overcommit|Transparent Huge|TCP backlog|oO0OoO0O|Redis version=|Configuration loaded|Server initialized/;
const REDIS_FAREWELL = /Received SIGTERM|User requested shutdown|ready to exit/;

export function report(name: string, text: string): void {
  note(`${new Date().toTimeString().slice(0, 8)} ${name.padEnd(7)} ${printable(text)}`);
}

/** The text of a service's JSON line or of one of Redis's. */
function readable(line: string): string {
  try {
    const { time: _time, level, msg, ...rest } = JSON.parse(line);
    const fields = Object.keys(rest).length > 0 ? ` ${JSON.stringify(rest)}` : "";
    return `${level === "info" ? "" : `${level}: `}${msg}${fields}`;
  } catch {
    return line.replace(/^\d+:[A-Z] \d+ \w+ \d+ [\d:.]+ . /, "");
  }
}

export async function readinessProblem(ops: string): Promise<string | undefined> {
  try {
    // Not fetch, whose loading would delay every start.
    const request = get(`${ops}/readyz`, { signal: AbortSignal.timeout(3000) }).on("error", () => {});
    const [response] = await once(request, "response");
    const text = await readText(response);
    return response.statusCode === 200 ? undefined : text.trim();
  } catch {
    return "it does not answer";
  }
}

export async function endProcess(id: ProcessId): Promise<void> {
  const send = (signal: NodeJS.Signals): void => {
    try {
      if (isAlive(id)) process.kill(id.pid, signal);
    } catch {
      // It ended in between.
    }
  };
  send("SIGTERM");
  send("SIGCONT");
  for (const deadline = Date.now() + STOP_MS; isAlive(id); await sleep(10)) {
    if (Date.now() > deadline) send("SIGKILL");
  }
}

/** One supervised process. Once it has been ready, it is started again whenever it ends. */
export class Part {
  record: PartRecord | undefined;
  readonly #spec: PartSpec;
  readonly #changed: () => void;
  #state: "starting" | "running" | "stopped" = "starting";
  #failure: Error | undefined;
  #lastLine = "";
  #restartMs = FIRST_RESTART_MS;
  #restart: NodeJS.Timeout | undefined;

  constructor(spec: PartSpec, changed: () => void) {
    this.#spec = spec;
    this.#changed = changed;
  }

  async start(signal: AbortSignal): Promise<void> {
    this.#spawn();
    for (let reportAt = Date.now() + 10_000; ; await sleep(50, undefined, { signal })) {
      const problem = await this.#spec.problem();
      if (this.#failure) throw this.#failure;
      if (!problem || this.#state === "stopped") break;
      if (Date.now() < reportAt) continue;
      report(this.#spec.name, `not ready yet: ${problem}`);
      reportAt += 10_000;
    }
    if (this.#state === "starting") this.#state = "running";
  }

  async stop(): Promise<void> {
    this.#state = "stopped";
    clearTimeout(this.#restart);
    if (this.record) await endProcess(this.record);
  }

  #spawn(): void {
    const { name, ops, command, env } = this.#spec;
    // Where it can, the kernel ends the part if `up` is killed outright. Elsewhere the next `up` does.
    const tied = findProgram("setpriv") ? ["setpriv", "--pdeathsig", "TERM", "--"] : [];
    const [program = "", ...args] = [...tied, ...command];
    // In a group of its own, so that Ctrl-C reaches only `up`, which stops the parts in order.
    const child = spawn(program, args, {
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
      env: { ...process.env, ...env },
    });
    const startedMs = Date.now();
    this.#relay(child);
    child.once("error", (error) => {
      this.#lastLine = messageOf(error);
    });
    child.once("close", (status, signal) =>
      this.#ended(signal ?? `status ${status}`, Date.now() - startedMs),
    );
    this.record = child.pid === undefined ? undefined : { name, ops, ...identify(child.pid) };
    this.#changed();
  }

  #relay({ stdout, stderr }: ChildProcess): void {
    for (const input of [stdout, stderr]) {
      if (!input) continue;
      createInterface({ input }).on("line", (line) => {
        const routine = REDIS_ADVICE.test(line) || (this.#state === "stopped" && REDIS_FAREWELL.test(line));
        if (line.trim() === "" || (this.#spec.name === "redis" && routine)) return;
        this.#lastLine = readable(line);
        report(this.#spec.name, this.#lastLine);
      });
    }
  }

  #ended(how: string, ranMs: number): void {
    const { name } = this.#spec;
    if (this.#state === "starting") {
      this.#failure = new Error(
        `${name} could not start (${how}): ${this.#lastLine.replace(/^error: /, "")}`,
      );
    } else if (this.#state === "running") {
      if (ranMs > STEADY_MS) this.#restartMs = FIRST_RESTART_MS;
      report(name, `ended (${how}); starting it again`);
      this.#restart = setTimeout(() => this.#spawn(), this.#restartMs);
      this.#restartMs = Math.min(this.#restartMs * 2, LONGEST_RESTART_MS);
    }
  }
}
