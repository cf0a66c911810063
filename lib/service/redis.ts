// A service's way to Redis, which may turn out to be one server or a cluster.
import { EventEmitter } from "node:events";
import { Cluster, Command, Redis, type RedisOptions } from "ioredis";
import type { Logger } from "./log.ts";
import { readSecretFile, type ServiceSettings } from "./settings.ts";

export type RedisSettings = Pick<ServiceSettings, "redis" | "redisPasswordFile" | "redisCaFile">;
export type RedisCommands = Redis | Cluster;

const PING_MS = 2000;
/** A primary that hangs causes no redirection, so only asking reveals its successor. */
const SLOTS_REFRESH_MS = 5000;

const retryDelayMs = (attempt: number): number => Math.min(50 * attempt, 1000);

/** The address and the login. The error does not quote the URL, which may hold a password. */
export function redisOptions({ redis, redisPasswordFile, redisCaFile }: RedisSettings) {
  const url = URL.canParse(redis) ? new URL(redis) : undefined;
  if (!url?.hostname || !/^rediss?:$/.test(url.protocol))
    throw new Error("--redis must look like redis://HOST:PORT");
  const ca = redisCaFile && readSecretFile(redisCaFile, "Redis's certificate authority");
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || 6379),
    db: Number(url.pathname.slice(1)),
    username: decodeURIComponent(url.username),
    password: redisPasswordFile
      ? readSecretFile(redisPasswordFile, "the Redis password")
      : decodeURIComponent(url.password),
    tls: url.protocol === "rediss:" ? { ca: ca || undefined } : undefined,
  } satisfies RedisOptions;
}

export interface Listener {
  /** Resolves when messages may have been missed, or on `close()`. Nothing is heard afterwards. */
  ended: Promise<void>;
  close(): void;
}

/** It comes back by itself. While it is down, commands fail rather than queue. */
export class RedisLink extends EventEmitter<{ ready: []; close: [] }> {
  /** Replaced once the server is found to belong to a cluster, so not to be kept. */
  commands: RedisCommands;
  ready = false;
  readonly #options: RedisOptions & { host: string; port: number };
  readonly #log: Logger;
  #lastProblem = "";

  constructor(settings: RedisSettings, log: Logger, commandTimeoutMs: number) {
    super();
    this.#log = log;
    this.#options = {
      ...redisOptions(settings),
      commandTimeout: commandTimeoutMs,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      // Otherwise ioredis sleeps for as long as a loading Redis guesses that it needs, up to 10 s.
      maxLoadingRetryTime: 250,
      keepAlive: 5000,
    };
    const server = new Redis({
      ...this.#options,
      enableOfflineQueue: false,
      enableAutoPipelining: true,
      retryStrategy: retryDelayMs,
    });
    this.commands = this.#watch(server).on("ready", () =>
      server.info("cluster").then(
        (info) => (info.includes("cluster_enabled:1") ? this.#joinCluster(server) : this.#becomeReady()),
        () => server.status === "ready" && server.disconnect(true),
      ),
    );
  }

  /** A connection of its own, for a blocking read, to the node that holds `key`. It does not come back. */
  async open(key: string): Promise<Redis> {
    const redis = new Redis({
      ...this.#options,
      ...(await this.#nodeOf(key)),
      lazyConnect: true,
      enableOfflineQueue: false,
      retryStrategy: () => null,
    });
    // The link says when Redis is down, and each command's caller hears of its own failure.
    await redis.on("error", () => {}).connect();
    return redis;
  }

  /** Subscribes to a sharded channel. */
  async listen(channel: string, take: (message: Buffer) => void): Promise<Listener> {
    const redis = await this.open(channel);
    const close = (): void => {
      redis.removeAllListeners("smessageBuffer");
      // A server that hangs would never answer an orderly end.
      redis.stream.destroy();
    };
    const ping = setInterval(() => redis.ping().catch(close), PING_MS);
    const ended = new Promise<void>((resolve) => redis.once("end", resolve)).then(() => clearInterval(ping));
    redis.on("moved", close).on("smessageBuffer", (_channel: Buffer, message: Buffer) => take(message));
    try {
      await redis.ssubscribe(channel);
    } catch (error) {
      close();
      throw error;
    }
    return { ended, close };
  }

  /** For a connection that has stopped answering. */
  reconnect(): void {
    if (this.ready) this.commands.disconnect(true);
  }

  close(): void {
    this.commands.disconnect();
  }

  #joinCluster(server: Redis): void {
    server.removeAllListeners("close").disconnect();
    const { host, port, ...login } = this.#options;
    // No automatic pipelines here: ioredis fails a whole one if a slot moves before it is sent.
    const cluster = new Cluster([{ host, port }], {
      redisOptions: login,
      enableOfflineQueue: false,
      slotsRefreshInterval: SLOTS_REFRESH_MS,
      clusterRetryStrategy: retryDelayMs,
      // A certificate names the host, not its address.
      dnsLookup: (name, answer) => answer(null, name),
    });
    this.commands = this.#watch(cluster).on("ready", () => this.#becomeReady());
  }

  async #nodeOf(key: string): Promise<{ host?: string; port?: number }> {
    const cluster = this.commands;
    if (!this.ready) throw new Error("the connection to Redis is down");
    if (!(cluster instanceof Cluster)) return {};
    await new Promise((resolve) => cluster.refreshSlotsCache(resolve));
    const slot = new Command("get", [key]).getSlot();
    const [, host, port] = /^(.*):(\d+)$/.exec(cluster.slots[slot]?.[0] ?? "") ?? [];
    if (!port) throw new Error(`no node of the cluster serves slot ${slot}`);
    return { host, port: Number(port) };
  }

  #watch<Commands extends RedisCommands>(commands: Commands): Commands {
    // Only the message is logged: ioredis attaches the failed command to an error, and it may be AUTH.
    commands.on("error", ({ message }: Error) => {
      if (message !== this.#lastProblem) this.#log.warn(`cannot use Redis at ${this.#address}: ${message}`);
      this.#lastProblem = message;
    });
    commands.on("close", () => {
      this.ready = false;
      this.emit("close");
    });
    return commands;
  }

  #becomeReady(): void {
    if (this.#lastProblem) this.#log.info(`Redis at ${this.#address} is back`);
    this.#lastProblem = "";
    this.ready = true;
    this.emit("ready");
  }

  get #address(): string {
    return `${this.#options.host}:${this.#options.port}`;
  }
}
