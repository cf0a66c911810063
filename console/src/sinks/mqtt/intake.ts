// The messages that a broker has sent and that are not yet acknowledged.
import type { IPublishPacket } from "mqtt-packet";

/** Past this much, the socket is no longer read. */
const HELD_BYTES = 64 * 2 ** 20;
/** Roughly what a parsed packet costs beyond its own bytes. */
const OVERHEAD_BYTES = 512;
/** What may be waiting for a receipt: enough to fill the worker's batches, and well within an outbox. */
const STORING = { messages: 1000, bytes: 2 * 2 ** 20 };

export interface IntakeEnds {
  /** Resolves once the message needs nothing more. Called in the order of arrival. */
  store(packet: IPublishPacket): Promise<void>;
  /** Called in the order of arrival, as MQTT requires. */
  acknowledge(packet: IPublishPacket): void;
  setReading(isReading: boolean): void;
  fail(error: Error): void;
}

interface Held {
  packet: IPublishPacket;
  bytes: number;
  isStored: boolean;
  next?: Held;
}

export class Intake {
  #state: "waiting" | "running" | "stopped" = "waiting";
  // One list: from `#oldest` they are being stored, and from `#firstWaiting` to `#newest` they wait their turn.
  #oldest: Held | undefined;
  #firstWaiting: Held | undefined;
  #newest: Held | undefined;
  #heldBytes = 0;
  readonly #storing = { messages: 0, bytes: 0 };

  constructor(private readonly ends: IntakeEnds) {}

  add(packet: IPublishPacket): void {
    const held: Held = { packet, bytes: (packet.length ?? 0) + OVERHEAD_BYTES, isStored: false };
    if (this.#newest) this.#newest.next = held;
    this.#newest = held;
    this.#oldest ??= held;
    this.#firstWaiting ??= held;
    this.#heldBytes += held.bytes;
    if (this.#heldBytes >= HELD_BYTES) this.ends.setReading(false);
    this.#storeMore();
  }

  start(): void {
    if (this.#state === "waiting") this.#state = "running";
    this.#storeMore();
  }

  /** The broker sends what is unacknowledged again, on the next connection. */
  stop(): void {
    this.#state = "stopped";
  }

  #storeMore(): void {
    const storing = this.#storing;
    while (
      this.#state === "running" &&
      storing.messages < STORING.messages &&
      storing.bytes < STORING.bytes
    ) {
      const held = this.#firstWaiting;
      if (!held) return;
      this.#firstWaiting = held.next;
      storing.messages++;
      storing.bytes += held.bytes;
      this.ends.store(held.packet).then(
        () => this.#onStored(held),
        (error) => {
          this.stop();
          this.ends.fail(error);
        },
      );
    }
  }

  #onStored(held: Held): void {
    held.isStored = true;
    for (; this.#oldest?.isStored; this.#oldest = this.#oldest.next) {
      const { packet, bytes } = this.#oldest;
      this.ends.acknowledge(packet);
      this.#storing.messages--;
      this.#storing.bytes -= bytes;
      this.#heldBytes -= bytes;
    }
    if (this.#heldBytes < HELD_BYTES) this.ends.setReading(true);
    this.#storeMore();
  }
}
