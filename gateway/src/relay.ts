// The gateway's side of Redis. A reply that is missed cannot be had again, so whenever a connection
// to Redis breaks, the gateway starts over under a new id and its clients shake hands again.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Logger } from "../../lib/service/log.ts";
import { type Listener, RedisLink } from "../../lib/service/redis.ts";
import constants from "../../proto/constants.json" with { type: "json" };
import { keyOf, keys } from "../../proto/ts/redis.ts";
import { pb } from "../../proto/ts/server.ts";
import { Ingress } from "./ingress.ts";
import type { Settings } from "./settings.ts";
import type { Switchboard } from "./switchboard.ts";

const COMMAND_TIMEOUT_MS = 10_000;
const RETRY_SPREAD_MS = 1000;
const REDIS_DOWN = "the connection to Redis is down";

const newId = (): string => randomBytes(8).toString("hex");
const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export class Relay {
  /** Why frames cannot be relayed now. */
  problem: string | undefined = "connecting to Redis";
  readonly #statusId = newId();
  readonly #switchboard: Switchboard;
  readonly #log: Logger;
  readonly #redis: RedisLink;
  readonly #listeners: Listener[] = [];
  #starting = false;
  #breaks = 0;
  #lastWarning = "";

  constructor(settings: Settings, switchboard: Switchboard, log: Logger) {
    this.#switchboard = switchboard;
    this.#log = log;
    this.#redis = new RedisLink(settings, log, COMMAND_TIMEOUT_MS).on("close", () => this.#stop());
  }

  /** To be called often: it does nothing unless the relay is down. */
  async start(): Promise<void> {
    if (!this.problem || this.#starting || !this.#redis.ready) return;
    this.#starting = true;
    try {
      await this.#join();
    } catch (error) {
      this.#stop();
      this.problem = (error as Error).message;
      if (!this.problem.startsWith("waiting")) this.#warn(this.problem);
    }
    this.#starting = false;
  }

  /** Tells the console this gateway's figures, and notices a connection that has died in silence. */
  async report(): Promise<void> {
    if (this.problem) return;
    const samples = await this.#switchboard.metrics.samples();
    const status = pb.ServiceStatus.encode({
      id: this.#statusId,
      host: hostname(),
      timeMs: Date.now(),
      samples,
    });
    try {
      await this.#redis.commands.spublish(keys.gatewayStatus, asBuffer(status.finish()));
    } catch (error) {
      this.#warn(`Redis does not answer: ${(error as Error).message}`);
      if (!this.problem) this.#redis.reconnect();
    }
  }

  async close(): Promise<void> {
    this.#switchboard.ingress?.flush();
    await this.#redis.commands.ping().catch(() => {});
    this.#stop();
    this.#redis.close();
  }

  async #join(): Promise<void> {
    const breaks = this.#breaks;
    const [version, partitions] = await Promise.all(
      ["version", "partitions"].map((field) => this.#redis.commands.hget(keys.format, field)),
    );
    if (!version) throw new Error("waiting for a worker to set Redis up");
    if (Number(version) > constants.formatVersion)
      throw new Error("the data in Redis is in a newer format; upgrade edgeseal");

    const gateway = newId();
    for (const channel of [keys.announcements, keyOf(keys.replies, gateway)]) {
      const listener = await this.#redis.listen(channel, (message) => this.#take(channel, message));
      this.#listeners.push(listener);
      void listener.ended.then(() => this.#listeners.includes(listener) && this.#stop());
    }
    if (breaks !== this.#breaks) throw new Error(REDIS_DOWN);
    const ingress = new Ingress({
      gateway,
      partitions: Number(partitions),
      metrics: this.#switchboard.metrics,
      append: (key, entry) => this.#redis.commands.xadd(key, "*", keys.entryField, asBuffer(entry)),
      failed: (partition, error) => {
        this.#warn(`cannot queue frames: ${error.message}`);
        if (this.#switchboard.ingress === ingress)
          this.#switchboard.loseSessions([partition], RETRY_SPREAD_MS);
      },
    });
    this.#switchboard.ingress = ingress;
    this.problem = undefined;
    this.#lastWarning = "";
  }

  #stop(): void {
    this.#breaks++;
    this.problem = REDIS_DOWN;
    const partitions = this.#switchboard.ingress?.partitions ?? 0;
    this.#switchboard.loseSessions([...Array(partitions).keys()], RETRY_SPREAD_MS);
    this.#switchboard.ingress = undefined;
    // With no listener, the workers end this id's sessions.
    for (const listener of this.#listeners.splice(0)) listener.close();
  }

  #take(channel: string, message: Buffer): void {
    let batch: pb.ReplyBatch;
    try {
      batch = pb.ReplyBatch.decode(message);
    } catch {
      this.#warn(`something other than a worker publishes on ${channel}`);
      return;
    }
    this.#switchboard.deliver(batch);
  }

  #warn(text: string): void {
    if (text !== this.#lastWarning) this.#log.warn(text);
    this.#lastWarning = text;
  }
}
