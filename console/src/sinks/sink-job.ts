// A sink as a follower's job.
import type { Cursor } from "../../../lib/log/cursor.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Message, Sink } from "../../api/index.ts";
import { messageJson } from "../../api/message-json.ts";
import type { Connection, Job, Round } from "../followers/job.ts";
import type { Store } from "../store/store.ts";
import { attempt, Courier, rejectionOf } from "./courier.ts";
import { DeadLetters } from "./dead-letters.ts";
import { type Destination, Rejected, type SinkContext, type SinkType } from "./destination.ts";
import type { Inbound } from "./inbound.ts";
import { retainedRecords } from "./retained.ts";
import { identityOf } from "./stored.ts";
import { SINK_TYPES } from "./types.ts";

/** Their outcomes are stored together, as each write replaces the whole index. */
const RESENDS_PER_WRITE = 50;
const LETTERS_FULL = "it has no room for more dead letters; send them again or drop them";

export class SinkJob implements Job {
  readonly id: string;
  readonly createdAtMs: number;
  readonly revision: number;
  readonly start: Cursor;
  readonly title: string;
  readonly storedAt: [string, string];
  readonly filter: string;
  readonly blocks: boolean;
  readonly batchMessages: number;
  readonly alongside: Job["alongside"];
  readonly #type: SinkType;
  readonly #courier: Courier;
  readonly #letters: DeadLetters;
  /** The process that has partition 0 does what must be done only once. */
  readonly #leads: boolean;
  #send: Destination["send"] = () => Promise.reject(new Error("it is not connected"));
  #resent = 0;
  #counted = 0;
  #lookForResends = true;
  #owesRetained = false;

  constructor(
    private readonly name: string,
    private readonly sink: pb.Sink,
    private readonly partitions: number[],
    private readonly store: Store,
    inbound: Inbound,
  ) {
    const type = SINK_TYPES[sink.type as Sink["type"]];
    ({
      id: this.id,
      createdAtMs: this.createdAtMs,
      revision: this.revision,
      start: this.start,
    } = identityOf(name, sink));
    this.title = `the sink ${name}`;
    this.storedAt = [consoleKeys.sinks, name];
    this.filter = sink.filter;
    this.blocks = sink.block;
    this.batchMessages = type.batchMessages;
    this.#type = type;
    this.#courier = new Courier(type.probe, (message) => this.#wants(message));
    this.#letters = new DeadLetters(store);
    this.#leads = partitions[0] === 0;
    if (!this.#leads || sink.inbound.length === 0) return;
    this.alongside = async (connection) =>
      type.bringIn?.({ ...this.#context(connection), receive: await inbound.open(name, connection) });
  }

  get note(): Uint8Array {
    return pb.SinkNote.encode({ accepted: this.#courier.witness, owesRetained: this.#owesRetained }).finish();
  }

  set note(encoded: Uint8Array) {
    const { accepted, owesRetained } = pb.SinkNote.decode(Buffer.from(encoded));
    [this.#courier.witness, this.#owesRetained] = [(accepted ?? undefined) as pb.Record, owesRetained];
  }

  get sent(): number {
    return this.#courier.sent + this.#resent;
  }

  get unsettled(): number {
    return this.#courier.unsettled;
  }

  get wantsMore(): boolean {
    return this.#courier.wantsMore;
  }

  async connect(connection: Connection): Promise<void> {
    const destination = await this.#type.connect(this.#context(connection));
    this.#send = (messages) => connection.inTime(() => destination.send(messages));
    this.#owesRetained ||= destination.lostRetained ?? false;
  }

  add(records: pb.Record[]): void {
    this.#courier.add(records);
  }

  nudge(): void {
    this.#lookForResends = true;
  }

  report(event: "failure" | "gap"): void {
    const { sinkFailures, sinkGaps } = this.store.metrics;
    (event === "gap" ? sinkGaps : sinkFailures).inc({ sink: this.name });
  }

  async work(round: Round): Promise<string | undefined> {
    try {
      if (this.#owesRetained) await this.#restoreRetained(round);
      if (this.#leads && this.#lookForResends) await this.#resend();
      const refusal = await this.#courier.deliver(this.#send, round.retry);
      return (await this.#setAside()) ? refusal : LETTERS_FULL;
    } finally {
      this.#count("sent", this.sent - this.#counted);
      this.#counted = this.sent;
    }
  }

  #context({ signal, fail }: Connection): SinkContext {
    return { name: this.name, settings: this.sink, firstPartition: this.partitions[0] ?? 0, signal, fail };
  }

  #wants(message: Message): boolean {
    return this.#type.wants?.(message, this.name) ?? true;
  }

  #count(result: string, messages: number): void {
    this.store.metrics.sinkMessages.inc({ sink: this.name, result }, messages);
  }

  /** Gives false if some found no room. */
  async #setAside(): Promise<boolean> {
    const { dead } = this.#courier;
    if (dead.length === 0) return true;
    const letters = dead.map(({ message, record, reason }) => ({ id: message.id, record, reason }));
    const { stored, overflowed } = await this.#letters.add(this.name, letters, this.blocks);
    const [first] = dead.splice(0, stored);
    this.#count("set_aside", stored);
    this.#count("overflowed", overflowed);
    // Without the reason, in which a destination may quote the message.
    if (first)
      this.store.log.warn(`${this.title} set ${stored} aside as dead letters, from ${first.message.id} on`);
    return dead.length === 0;
  }

  async #resend(): Promise<void> {
    const { name } = this;
    this.#lookForResends = false;
    try {
      const wanted = (await this.#letters.index(name)).items.filter(({ resend }) => resend);
      while (wanted.length > 0) {
        const outcomes = new Map<string, string | undefined>();
        try {
          for (const { id } of wanted.splice(0, RESENDS_PER_WRITE))
            outcomes.set(id, await this.#resendOne(id));
        } finally {
          await this.#letters.recordResends(name, outcomes);
        }
      }
    } catch (error) {
      // A damaged index is reported as such, and must not stop messages that the destination takes.
      if (error instanceof QuarantinedValue) return;
      this.#lookForResends = true;
      throw error;
    }
  }

  /** Gives the reason if it is refused again. */
  async #resendOne(id: string): Promise<string | undefined> {
    const record = await this.#letters.record(this.name, id);
    if (!record) return "its stored record is missing, or does not open";
    const item = { message: messageJson(record) };
    const rejection = rejectionOf(item, await attempt(this.#send, [item]));
    if (!rejection) this.#resent++;
    return rejection?.message;
  }

  /** One that the broker refuses is passed over: it became a dead letter when it was first sent. */
  async #restoreRetained({ cursor, save }: Round): Promise<void> {
    // The broker will not say again that it has lost them.
    await save();
    const passed = (partition: number) =>
      this.partitions.includes(partition) ? cursor[partition] : undefined;
    for await (const records of retainedRecords(this.store, this.filter, passed)) {
      const items = records
        .map((record) => ({ message: messageJson(record) }))
        .filter(({ message }) => this.#wants(message));
      if (!((await attempt(this.#send, items)) instanceof Rejected)) continue;
      for (const item of items) await attempt(this.#send, [item]);
    }
    this.#owesRetained = false;
    await save();
  }
}
