import { fromStored, toStored } from "../../../lib/log/cursor.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Sink, SinkSettings } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { checkFilter, checkName, invalid, notFound, quote, Refusal } from "../problem.ts";
import { createSerial } from "../serial.ts";
import { type SinkType, sinkToken } from "./destination.ts";
import { mqttBridge } from "./mqtt.ts";
import { postgres } from "./postgres.ts";
import { Runner, type RunnerParts } from "./runner.ts";
import { checkWebhookSecret, newWebhookSecret, webhook } from "./webhook.ts";

const TYPES: Record<Sink["type"], SinkType> = { postgres, webhook, mqtt: mqttBridge };
const LAG_INTERVAL_MS = 2000;

function check({ type, url, filter = "#", secret, inbound = [] }: SinkSettings): void {
  const { protocols } = TYPES[type];
  // The URL may hold a password, so the error does not quote it.
  if (!URL.canParse(url) || !protocols.includes(new URL(url).protocol)) {
    throw invalid(
      `the URL of a ${type} sink begins with ${protocols.join("// or ")}//; percent-encode any symbols in its password`,
    );
  }
  for (const text of [filter, ...inbound]) checkFilter(text);
  if (inbound.length > 0 && type !== "mqtt") throw invalid('only an mqtt sink takes "inbound"');
  if (secret !== undefined && type !== "webhook") throw invalid('only a webhook takes "secret"');
  if (secret !== undefined) checkWebhookSecret(secret);
}

function withoutSecrets(text: string): string {
  return Object.assign(new URL(text), { password: "", search: "", hash: "" }).href;
}

function toSink({ name, sink, state, error, lagMs }: Runner): Sink {
  const { filter, inbound, sent, gaps } = sink;
  return {
    ...{ name, type: sink.type as Sink["type"], url: withoutSecrets(sink.url), filter, inbound },
    whenBehind: sink.block ? "block" : "skip",
    ...{ state, error, sent, gaps, lagMs, createdAt: isoTime(sink.createdAtMs) },
  };
}

export class Sinks {
  readonly #stored;
  readonly #parts: RunnerParts;
  readonly #runners = new Map<string, Runner>();
  /** Those that do not run because their records did not open. */
  readonly #unreadable = new Set<string>();
  readonly #serial = createSerial();
  readonly #timer = setInterval(() => this.#measure().catch(() => {}), LAG_INTERVAL_MS);

  constructor(parts: Omit<RunnerParts, "save">) {
    this.#stored = new SealedHash(parts.store, consoleKeys.sinks, pb.Sink);
    this.#parts = { ...parts, save: (name, sink) => this.#stored.put(name, sink) };
  }

  /** Runs the sinks that Redis has, as it has them, and mends the holds that a crash left half-written. */
  load(): Promise<void> {
    return this.#serial(async () => {
      const { log } = this.#parts;
      const readable = (await this.#stored.all()).map(([name]) => name);
      // A quarantined sink keeps its hold on the log, so that it has missed nothing if it is put right.
      const stored = new Set([...readable, ...this.#stored.quarantined()]);
      const running = [...this.#runners.keys()];
      await Promise.all(running.map((name) => this.#stop(name)));
      for (const name of running.filter((name) => !stored.has(name))) await this.#stored.delete(name);
      const wanted = new Set([...stored].map(sinkToken));
      for (const reader of await log.holders()) if (!wanted.has(reader)) await this.#hold(reader, undefined);
      for (const [name, sink] of await this.#stored.all()) await this.#start(name, sink);
      for (const name of this.#stored.quarantined()) this.#unreadable.add(name);
    });
  }

  /** Runs the quarantined sinks whose records have been put back. */
  startRepaired(): Promise<void> {
    return this.#serial(async () => {
      for (const name of this.#unreadable) {
        const { sealed, value } = await this.#stored.inspect(name);
        if (value && !this.#runners.has(name)) await this.#start(name, value);
        if (value || !sealed) this.#unreadable.delete(name);
      }
    });
  }

  quarantined(): string[] {
    return this.#stored.quarantined();
  }

  /** As of the last measurement. */
  current(): Sink[] {
    return [...this.#runners.values()].map(toSink).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  list(): Promise<Sink[]> {
    return this.#serial(async () => {
      await this.#measure();
      return this.current();
    });
  }

  put(name: string, settings: SinkSettings): Promise<Sink> {
    checkName("a sink's name", name);
    check(settings);
    return this.#serial(async () => {
      const { type, filter = "#", inbound = [], start = "oldest" } = settings;
      const present = this.#runners.get(name)?.sink ?? (await this.#stored.get(name));
      if (present && present.type !== type) {
        throw new Refusal(
          409,
          "exists",
          `${quote(name)} is a ${present.type} sink; remove it or choose another name`,
        );
      }
      await this.#runners.get(name)?.stop();
      const made = type === "webhook" && !settings.secret && !present ? newWebhookSecret() : undefined;
      const sink = new pb.Sink({
        ...(present ?? { cursor: toStored(await this.#parts.log.start(start)), createdAtMs: Date.now() }),
        ...{ type, filter, inbound, block: settings.whenBehind === "block" },
        // The URL as it was listed stands for the stored one, with its password.
        url: present && settings.url === withoutSecrets(present.url) ? present.url : settings.url,
        secret: settings.secret ?? made ?? present?.secret,
      });
      try {
        await this.#stored.put(name, sink);
      } catch (error) {
        if (present) this.#run(name, present);
        throw error;
      }
      return { ...toSink(await this.#start(name, sink)), secret: made };
    });
  }

  remove(name: string): Promise<void> {
    return this.#serial(async () => {
      await this.#stop(name);
      const existed = await this.#stored.delete(name);
      await this.#hold(sinkToken(name), undefined);
      if (!existed) throw notFound("sink", name);
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([...this.#runners.keys()].map((name) => this.#stop(name)));
  }

  async #start(name: string, sink: pb.Sink): Promise<Runner> {
    await this.#hold(sinkToken(name), sink.block ? sink : undefined);
    return this.#run(name, sink);
  }

  #run(name: string, sink: pb.Sink): Runner {
    const runner = new Runner(name, sink, TYPES[sink.type as Sink["type"]], this.#parts);
    this.#runners.set(name, runner);
    return runner;
  }

  async #stop(name: string): Promise<void> {
    await this.#runners.get(name)?.stop();
    this.#runners.delete(name);
    this.#parts.store.metrics.sinkLag.remove({ sink: name });
  }

  async #hold(reader: string, sink: pb.Sink | undefined): Promise<void> {
    const { log } = this.#parts;
    const cursor = fromStored(sink?.cursor);
    await Promise.all(
      log.store.partitions.map((partition) => log.hold(reader, partition, cursor[partition])),
    );
  }

  async #measure(): Promise<void> {
    await Promise.all([...this.#runners.values()].map((runner) => runner.measureLag()));
  }
}
