// The packets for one connection that wait until the buffer has saved something, and those that must follow them.
import type { Packet } from "mqtt-packet";
import { Queue } from "../../src/queue.ts";
import { LIMITS } from "../limits.ts";
import { CODE } from "./codes.ts";
import type { Peer } from "./peer.ts";

const PACKET_OVERHEAD_BYTES = 128;

export class Turns {
  heldBytes = 0;
  #held = new Queue<{ bytes: Buffer; saved: Promise<void> | undefined }>();
  readonly #pending = new Set<Promise<void>>();

  constructor(
    private readonly peer: Peer,
    private readonly onSent: () => void,
  ) {}

  send(packet: Packet | Buffer, saved?: Promise<void>): void {
    if (!saved && this.#held.length === 0) {
      this.peer.send(packet);
      return;
    }
    const bytes = Buffer.isBuffer(packet) ? packet : this.peer.encode(packet);
    this.#held.push({ bytes, saved });
    this.heldBytes += PACKET_OVERHEAD_BYTES + bytes.length;
    if (saved && !this.#pending.has(saved)) {
      this.#pending.add(saved);
      void saved.then(() => this.#onSaved(saved));
    }
    if (this.heldBytes > LIMITS.unreadBytes) this.peer.close(CODE.quota);
  }

  /** The connection has ended. */
  clear(): void {
    this.#held = new Queue();
  }

  #onSaved(saved: Promise<void>): void {
    this.#pending.delete(saved);
    for (let next = this.#held.at(0); next; next = this.#held.at(0)) {
      if (next.saved && this.#pending.has(next.saved)) break;
      this.#held.shift();
      this.heldBytes -= PACKET_OVERHEAD_BYTES + next.bytes.length;
      this.peer.send(next.bytes);
    }
    this.onSent();
  }
}
