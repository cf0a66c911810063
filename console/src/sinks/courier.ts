// Gets messages to a destination in order, and tells a message that it will never take from an outage.
//
// A refusal alone does not say which it is: a webhook that is misconfigured answers 400 to everything. So a refused
// message is only a suspect. It is given up once the destination has taken something else, and then refuses it again.
import type { pb } from "../../../proto/ts/server.ts";
import type { Message } from "../../api/index.ts";
import { messageJson } from "../../api/message-json.ts";
import { type Destination, Rejected, type SinkType } from "./destination.ts";

/** An empty batch is weak evidence, so it condemns no more messages than this in a row. */
const MOST_ON_EMPTY_PROBES = 10;
/** How many refusals a round puts up with while it looks for a message that is taken. */
const LOOK_AHEAD = 32;
/** Looking ahead while a destination recovers can reorder messages, so one that seems to be down is left this long. */
export const OUTAGE_PATIENCE_MS = 30_000;
const MOST_SUSPECTS = { messages: 1000, bytes: 16 * 1024 * 1024 };
/** The witness is stored with the cursor, every second. */
const LARGEST_WITNESS_BYTES = 16 * 1024;

interface Item {
  /** Counts the records given. */
  place: number;
  record: pb.Record;
  message: Message;
}

export interface Refused extends Item {
  reason: string;
}

type Send = Destination["send"];

const bytesOf = ({ record }: Item): number => record.content?.payload?.length ?? 0;

export class Courier {
  sent = 0;
  /** A message that the destination has taken. Sent again, it shows whether the destination still takes any. */
  witness: pb.Record | undefined;
  /** Those that were given up, oldest first. The caller removes them once they are stored. */
  readonly dead: Refused[] = [];
  #queue: Item[] = [];
  /** They all come before the queue. */
  #suspects: Refused[] = [];
  /** The destination has taken something since it refused them. */
  #suspectsOnTrial = false;
  #given = 0;
  #onEmptyProbes = 0;
  #refusalsLeft = 0;
  #downSinceMs: number | undefined;

  constructor(
    private readonly probe: SinkType["probe"],
    private readonly wants: (message: Message) => boolean,
    private readonly nowMs: () => number = () => performance.now(),
  ) {}

  /** The records from the oldest that is neither delivered nor stored as dead, to the last that was given. */
  get unsettled(): number {
    const places = [this.#suspects[0], this.#queue[0], ...this.dead].map(
      (item) => item?.place ?? this.#given,
    );
    return this.#given - Math.min(...places);
  }

  get wantsMore(): boolean {
    return this.#queue.length === 0 && this.dead.length === 0 && this.#mayGoOn();
  }

  add(records: pb.Record[]): void {
    for (const record of records) {
      const item = { place: this.#given++, record, message: messageJson(record) };
      if (this.wants(item.message)) this.#queue.push(item);
    }
  }

  /** Gives the oldest suspect's refusal, if any is left. After an error it can be called again. */
  async deliver(send: Send, retry: boolean): Promise<string | undefined> {
    if (retry) this.#refusalsLeft = LOOK_AHEAD;
    if (this.#suspectsOnTrial) await this.#convict(send);
    else if (retry && this.#suspects.length > 0) await this.#retryOldest(send);
    // Halving finds a refused message, and doubling gets back to whole batches after it.
    for (let span = this.#queue.length; this.#queue.length > 0 && this.#mayGoOn(); ) {
      // If it is just then recovering, no more than one message overtakes the suspects.
      const batch = this.#queue.slice(0, this.#downSinceMs === undefined ? span : 1);
      const outcome = await attempt(send, batch);
      if (outcome instanceof Rejected && batch.length > 1) {
        span = Math.ceil(batch.length / 2);
        continue;
      }
      this.#queue.splice(0, batch.length);
      const taken = this.#sort(batch, outcome);
      if (taken) span *= 2;
      if (this.#suspects.length > 0) await this.#judge(send, taken);
    }
    return this.#suspects[0]?.reason;
  }

  #mayGoOn(): boolean {
    const suspects = this.#suspects;
    if (suspects.length === 0) return true;
    const patient = this.#downSinceMs !== undefined && this.nowMs() < this.#downSinceMs + OUTAGE_PATIENCE_MS;
    const bytes = suspects.reduce((sum, item) => sum + bytesOf(item), 0);
    const full = suspects.length >= MOST_SUSPECTS.messages || bytes >= MOST_SUSPECTS.bytes;
    return !patient && !full && this.#refusalsLeft > 0;
  }

  /** Gives true if any of the batch was taken. */
  #sort(batch: Item[], outcome: Outcome): boolean {
    const before = this.sent;
    for (const item of batch) {
      const rejection = rejectionOf(item, outcome);
      if (!rejection) this.#taken(item);
      else (rejection.certain ? this.dead : this.#suspects).push({ ...item, reason: rejection.message });
    }
    return this.sent > before;
  }

  #taken(item: Item): void {
    this.sent++;
    if (bytesOf(item) <= LARGEST_WITNESS_BYTES) this.witness = item.record;
    [this.#onEmptyProbes, this.#refusalsLeft, this.#downSinceMs] = [0, LOOK_AHEAD, undefined];
  }

  /** If the destination has recovered, the other suspects go back to the queue, in their order. */
  async #retryOldest(send: Send): Promise<void> {
    const [oldest, ...rest] = this.#suspects as [Refused];
    const rejection = rejectionOf(oldest, await attempt(send, [oldest]));
    if (rejection && !rejection.certain) {
      oldest.reason = rejection.message;
      if (await this.#works(send, this.#suspects.length >= LOOK_AHEAD)) await this.#convict(send);
      return;
    }
    this.#downSinceMs = undefined;
    [this.#suspects, this.#queue] = [[], [...rest, ...this.#queue]];
    this.#sort([oldest], rejection);
  }

  async #judge(send: Send, othersTaken: boolean): Promise<void> {
    if (!othersTaken) this.#refusalsLeft--;
    const ask = this.#suspects.length === 1 || this.#refusalsLeft === 0;
    if (othersTaken || (ask && (await this.#works(send, this.#refusalsLeft === 0))))
      await this.#convict(send);
  }

  /** Asks without sending anything new. `atAnyCost` allows a repeat that the destination's users will see. */
  async #works(send: Send, atAnyCost: boolean): Promise<boolean> {
    const takes = async (records: pb.Record[]): Promise<boolean> => {
      // As a retained message, a repeat would take the place of a newer one.
      const messages = records.map((record) => ({ ...messageJson(record), retain: undefined }));
      const outcome = await attempt(
        send,
        messages.map((message) => ({ message })),
      );
      return outcome === undefined || (outcome instanceof Map && outcome.size === 0);
    };
    const { witness, probe } = this;
    const refusesEmpty = probe === "empty" && !(await takes([]));
    if (probe === "empty" && !refusesEmpty && witness && this.#onEmptyProbes < MOST_ON_EMPTY_PROBES) {
      this.#onEmptyProbes += this.#suspects.length;
      return true;
    }
    const repeats = witness && (probe === "repeat" || refusesEmpty || atAnyCost);
    if (repeats && (await takes([witness]))) return true;
    if (repeats || refusesEmpty) this.#downSinceMs ??= this.nowMs();
    return false;
  }

  /** Each has one more try, since the destination may have been down when it was refused. */
  async #convict(send: Send): Promise<void> {
    this.#suspectsOnTrial = true;
    for (let suspect = this.#suspects[0]; suspect; suspect = this.#suspects[0]) {
      const rejection = rejectionOf(suspect, await attempt(send, [suspect]));
      this.#suspects.shift();
      if (rejection) this.dead.push({ ...suspect, reason: rejection.message });
      else this.#taken(suspect);
    }
    [this.#suspectsOnTrial, this.#refusalsLeft, this.#downSinceMs] = [false, LOOK_AHEAD, undefined];
  }
}

type Outcome = Rejected | Map<Message, Rejected> | undefined;

export function attempt(send: Send, items: { message: Message }[]): Promise<Outcome> {
  return send(items.map(({ message }) => message)).catch((error) => {
    if (error instanceof Rejected) return error;
    throw error;
  });
}

export function rejectionOf({ message }: { message: Message }, outcome: Outcome): Rejected | undefined {
  return outcome instanceof Map ? outcome.get(message) : outcome;
}
