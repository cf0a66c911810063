// How the sinks are doing, from what their followers have stored.
import type { Log } from "../../../lib/log/log.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Sink } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { type Crew, readCrew } from "../followers/leases.ts";
import { quarantinedRefusal } from "../store/quarantined.ts";
import type { Store } from "../store/store.ts";
import { shownUrl } from "./settings.ts";
import { identityOf, StoredSinks, sinkVersion } from "./stored.ts";

const MEASURE_MS = 1000;

interface Described {
  shown: Sink;
  refusal?: string;
}

const inFull = ({ shown, refusal }: Described): Sink => ({ ...shown, error: refusal || shown.error });

export class SinkStatus {
  /** As of the last measurement, and fit for any token: their errors lack the destinations' own words. */
  sinks: Sink[] = [];
  crew: Crew = { members: [], unfollowed: [], change: "" };
  readonly #stored: StoredSinks;
  readonly #timer = setInterval(() => this.#tick(), MEASURE_MS);
  #busy = false;

  constructor(
    private readonly store: Store,
    private readonly log: Log,
  ) {
    this.#stored = new StoredSinks(log);
  }

  async measure(): Promise<Sink[]> {
    const [stored, crew] = await Promise.all([this.#stored.settings.all(), readCrew(this.store)]);
    this.crew = crew;
    const described: Described[] = [];
    for (const [name, sink] of stored) described.push(await this.#describe(name, sink));
    const sinks = described.map(({ shown }) => shown);
    const { sinkLag, sinkDeadLetters } = this.store.metrics;
    for (const gauge of [sinkLag, sinkDeadLetters]) gauge.reset();
    for (const { name, lagMs, deadLetters } of sinks) {
      sinkLag.set({ sink: name }, lagMs / 1000);
      sinkDeadLetters.set({ sink: name }, deadLetters);
    }
    this.sinks = sinks;
    return described.map(inFull);
  }

  async of(name: string, sink: pb.Sink): Promise<Sink> {
    return inFull(await this.#describe(name, sink));
  }

  async #describe(name: string, sink: pb.Sink): Promise<Described> {
    const { stored, cursor, damaged } = await this.#stored.progress.read(identityOf(name, sink));
    const current = stored.filter((progress) => progress?.revision === sink.revision);
    const [unreadable] = damaged.values();
    const failing = current.find((each) => each?.error);
    const error = unreadable ? quarantinedRefusal(unreadable).message : failing?.error;
    const running = current.length === stored.length && this.crew.unfollowed.length === 0;
    const sum = (field: "sent" | "gaps"): number =>
      stored.reduce((total, progress) => total + (progress?.[field] ?? 0), sink[field]);
    const shown: Sink = {
      ...{ name, type: sink.type as Sink["type"], url: shownUrl(sink.url), filter: sink.filter },
      inbound: sink.inbound,
      whenBehind: sink.block ? "block" : "skip",
      tls: { ca: Boolean(sink.tls?.ca), clientCertificate: Boolean(sink.tls?.cert) },
      state: error ? "retrying" : running ? "running" : "starting",
      ...{ error, sent: sum("sent"), gaps: sum("gaps"), deadLetters: await this.#countLetters(name) },
      lagMs: await this.log.lagMs(cursor),
      createdAt: isoTime(sink.createdAtMs),
      version: sinkVersion(sink),
    };
    return { shown, refusal: failing && pb.SinkNote.decode(Buffer.from(failing.note)).refusal };
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #countLetters(name: string): Promise<number> {
    try {
      return (await this.#stored.letters.index(name)).items.length;
    } catch (error) {
      if (!(error instanceof QuarantinedValue)) throw error;
      const fields = await this.#stored.letters.fields();
      return fields.filter(({ sink, field }) => sink === name && field !== name).length;
    }
  }

  async #tick(): Promise<void> {
    if (this.#busy || this.store.problem()) return;
    this.#busy = true;
    await this.measure().catch(() => {});
    this.#busy = false;
  }
}
