// A real system for tests, started by `edgeseal up` on free ports and a temporary folder.
// It uses what is in build/ as it is: `./edgeseal test` builds first, and so does any other command.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { type DataFolder, dataFolder } from "../../cli/src/local/data-folder.ts";
import { readinessProblem } from "../../cli/src/local/part.ts";
import { type Addresses, currentRun, isAlive, type PartRecord } from "../../cli/src/local/run-record.ts";
import { Api, type NewClient } from "../../console/api/index.ts";
import { fromRoot } from "../../setup/esbuild.ts";
import { freeSystemPorts } from "./ports.ts";

export type ServiceName = "gateway" | "worker" | "console";
export type ProcessName = ServiceName | "redis";

export interface RunOptions {
  /** Standard input. `startCli` leaves it open unless this is given. */
  input?: string | Uint8Array;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Another launcher than this checkout's. */
  launcher?: string;
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function until<Value>(
  probe: () => Value | Promise<Value>,
  what: string | (() => string),
  timeoutMs = 60_000,
): Promise<NonNullable<Value>> {
  for (const started = Date.now(); ; ) {
    const value = await probe();
    if (value) return value;
    const waitedMs = Date.now() - started;
    if (waitedMs > timeoutMs)
      throw new Error(`timed out waiting for ${typeof what === "string" ? what : what()}`);
    // A probe is often a request, so a long wait asks less often, and leaves the cores to other tests.
    await sleep(Math.min(Math.max(25, waitedMs / 10), 250));
  }
}

/** A process, with all that it has printed so far. */
export class Running {
  stdout = "";
  stderr = "";
  /** Undefined while it runs, and null if a signal ended it. */
  status: number | null | undefined;
  readonly child: ChildProcess;
  readonly exited: Promise<this>;

  constructor(child: ChildProcess) {
    this.child = child;
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    child.stdin?.on("error", () => {});
    this.exited = once(child, "close").then(([status]) => Object.assign(this, { status }));
  }

  /** Standard output as JSON lines. */
  get lines() {
    return this.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  /** Waits until either output holds `text` in whole lines, and fails if the process ends first. */
  async waitFor(text: string, timeoutMs?: number): Promise<this> {
    // A line may come in pieces. Unbuffered Python writes even its newline apart.
    const holds = (output: string) => output.slice(0, output.lastIndexOf("\n") + 1).includes(text);
    const seen = () => holds(this.stdout) || holds(this.stderr);
    await until(
      () => seen() || this.status !== undefined,
      () => `"${text}" in:\n${this.stderr}`,
      timeoutMs,
    );
    if (!seen()) throw new Error(`it ended with status ${this.status} before "${text}":\n${this.stderr}`);
    return this;
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<this> {
    this.child.kill(signal);
    return this.exited;
  }
}

export function startCli(args: string[], { input, env, cwd, launcher }: RunOptions = {}): Running {
  const child = spawn(launcher ?? fromRoot("edgeseal"), args, {
    cwd,
    env: { ...process.env, EDGESEAL_PREBUILT: "1", ...env },
  });
  const running = new Running(child);
  if (input !== undefined) child.stdin.end(input);
  return running;
}

/** Runs a command to its end, whatever its status. */
export function runCli(args: string[], options: RunOptions = {}): Promise<Running> {
  return startCli(args, { input: "", ...options }).exited;
}

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

export class Metrics {
  readonly samples: Sample[] = [];

  constructor(text: string) {
    for (const [, name = "", labels = "", value = ""] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)/gm)) {
      const pairs = [...labels.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key, quoted = ""]) => [
        key,
        JSON.parse(quoted),
      ]);
      this.samples.push({
        name,
        labels: Object.fromEntries(pairs),
        value: Number(value.replace("Inf", "Infinity")),
      });
    }
  }

  find(name: string, labels: Record<string, string> = {}): Sample[] {
    const wanted = Object.entries(labels);
    return this.samples.filter(
      (sample) => sample.name === name && wanted.every(([key, value]) => sample.labels[key] === value),
    );
  }

  sum(name: string, labels?: Record<string, string>): number {
    return this.find(name, labels).reduce((total, { value }) => total + value, 0);
  }

  max(name: string, labels?: Record<string, string>): number {
    return Math.max(0, ...this.find(name, labels).map(({ value }) => value));
  }
}

export interface SystemOptions {
  /** `cpu` unless set, which starts quickest. `default` leaves the choice to `up`. */
  engine?: "auto" | "opencl" | "cpu" | "default";
  /** More flags for `up`. */
  flags?: string[];
  /** EDGESEAL_* variables, which reach every service. */
  env?: NodeJS.ProcessEnv;
  /** Lets `up` add its first device, and print the invite and the dashboard's link. */
  welcome?: boolean;
  /** Another launcher than this checkout's. */
  launcher?: string;
}

export class System {
  /** A folder for the test's own files. Commands run in it, and `close()` removes it. */
  readonly dir = mkdtempSync(join(tmpdir(), "edgeseal-"));
  /** The data folder's paths: `root`, `redis`, `masterKey`, `gatewayPassword` and so on. */
  readonly folder: DataFolder = dataFolder(join(this.dir, ".edgeseal"));
  /** The latest `up`. Its `stderr` has every part's log. */
  up!: Running;
  addresses!: Addresses;
  #options: SystemOptions = {};
  #port: number | undefined;
  readonly #commands: Running[] = [];
  readonly #connections: Redis[] = [];

  /** Starts, or starts again on the same data and ports, with these options over the earlier ones. */
  async start(options: SystemOptions = {}): Promise<this> {
    this.#options = { ...this.#options, ...options };
    const { engine = "cpu", flags = [], env, welcome, launcher } = this.#options;
    // Not `--port 0`: a system that starts at the same moment, or is stopped for a while, might get the same ports.
    this.#port ??= await freeSystemPorts();
    const args = [
      "up",
      "--port",
      `${this.#port}`,
      ...(engine === "default" ? [] : ["--engine", engine]),
      ...(welcome ? [] : ["--quiet"]),
      ...flags,
    ];
    this.up = this.startCli(args, { env, launcher });
    await this.up.waitFor("edgeseal is ready", 150_000);
    this.addresses = currentRun(this.folder)?.addresses as Addresses;
    return this;
  }

  /** Stops `up` as Ctrl-C does, and keeps the data. */
  async stop(): Promise<void> {
    const { status, stderr } = await this.up.stop("SIGINT");
    if (status !== 0) throw new Error(`up ended with status ${status}:\n${stderr}`);
  }

  /** Stops everything that was started through this object, and removes the data. */
  async close(): Promise<void> {
    for (const redis of this.#connections) redis.disconnect();
    await Promise.all(
      this.#commands.map((command) => command.stop(command === this.up ? "SIGTERM" : "SIGKILL")),
    );
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  get consoleUrl(): string {
    return this.addresses.console;
  }

  get gatewayUrl(): string {
    return this.addresses.gateways[0] ?? "";
  }

  get adminToken(): string {
    return readFileSync(this.folder.adminToken, "utf8").trim();
  }

  /** Opens the dashboard, logged in. */
  get dashboardUrl(): string {
    return `${this.consoleUrl}/#token=${this.adminToken}`;
  }

  /** The REST API, as the admin. */
  get api(): Api {
    return new Api(this.consoleUrl, this.adminToken);
  }

  /** With the password of the user that may do anything. */
  get redisUrl(): string {
    const { redis, externalRedis } = this.addresses;
    const file = externalRedis ? externalRedis.passwordFile : this.folder.redisPassword;
    return Object.assign(new URL(redis), file && { password: readFileSync(file, "utf8").trim() }).href;
  }

  /** A new connection as that user, which `close()` ends. */
  redis(): Redis {
    const redis = new Redis(this.redisUrl).on("error", () => {});
    this.#connections.push(redis);
    return redis;
  }

  startCli(args: string[], options: RunOptions = {}): Running {
    const running = startCli(args, { cwd: this.dir, ...options });
    this.#commands.push(running);
    return running;
  }

  /** Runs a command to its end, whatever its status. */
  tryCli(args: string[], options: RunOptions = {}): Promise<Running> {
    return this.startCli(args, { input: "", ...options }).exited;
  }

  /** Runs a command, and throws unless it succeeds. */
  async cli(args: string[], options?: RunOptions): Promise<Running> {
    const result = await this.tryCli(args, options);
    if (result.status !== 0) throw new Error(`edgeseal ${args.join(" ")} failed:\n${result.stderr}`);
    return result;
  }

  /** Adds a client, and returns its invite link. */
  async addInvite(name: string, settings: Partial<NewClient> = {}): Promise<string> {
    return (await this.api.call("POST /clients", { body: { name, ...settings } })).invite ?? "";
  }

  /** Adds a client. `text` is for the SDK's `connect()`, and `file` for `--as`. */
  async addCredential(
    name: string,
    settings: Partial<NewClient> = {},
  ): Promise<{ text: string; file: string }> {
    const { credential = "" } = await this.api.call("POST /clients", {
      body: { name, access: "credential", ...settings },
    });
    const file = join(this.dir, `${name}.json`);
    writeFileSync(file, credential, { mode: 0o600 });
    return { text: credential, file };
  }

  #parts(name: ProcessName): PartRecord[] {
    return (currentRun(this.folder)?.parts ?? []).filter((part) => part.name === name && isAlive(part));
  }

  pids(name: ProcessName): number[] {
    return this.#parts(name).map(({ pid }) => pid);
  }

  /** Where each such service has /healthz, /readyz and /metrics. */
  opsUrls(name: ServiceName): string[] {
    return this.#parts(name).flatMap(({ ops }) => ops ?? []);
  }

  /** The samples of all the services of one kind. */
  async metrics(name: ServiceName): Promise<Metrics> {
    const pages = this.opsUrls(name).map(async (ops) => (await fetch(`${ops}/metrics`)).text());
    return new Metrics((await Promise.all(pages)).join("\n"));
  }

  async ready(): Promise<void> {
    // What `edgeseal status` asks, without the cost of a process for each try.
    const isReady = async (part: PartRecord): Promise<boolean> =>
      isAlive(part) && !(part.ops && (await readinessProblem(part.ops)));
    await until(
      async () => {
        const run = currentRun(this.folder);
        return run?.phase === "running" && !(await Promise.all(run.parts.map(isReady))).includes(false);
      },
      () => `a ready system:\n${this.up.stderr}`,
    );
  }

  /** Ends one process, and waits until `up` has replaced it and all is ready. */
  async kill(name: ProcessName, signal: NodeJS.Signals = "SIGKILL", index = 0): Promise<void> {
    const pid = this.pids(name)[index];
    if (pid === undefined) throw new Error(`there is no ${name} number ${index}`);
    process.kill(pid, signal);
    await until(() => !this.pids(name).includes(pid), `${name} to end`);
    await this.ready();
  }
}

export async function startSystem(options?: SystemOptions): Promise<System> {
  const system = new System();
  return system.start(options).catch(async (error) => {
    await system.close();
    throw error;
  });
}
