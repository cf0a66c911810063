// MQTT sends the retained messages at every SUBSCRIBE, and the server only to a new subscription. So for a filter that
// a session has already, a second subscription is made just to fetch them.
import { randomBytes } from "node:crypto";
import type { wire } from "../../../proto/ts/wire.ts";
import { type Progress, Tap, type Taps } from "../taps.ts";

/** Each takes one of the client's subscriptions at the server. */
const AT_ONCE = 8;
/** The server does not mark the last retained message, so a pause this long with an open window stands for it. */
const QUIET_MS = 2000;

type Offer = (filter: string, serial: string, delivery: wire.Delivery) => Progress | undefined;

export class RetainedAgain {
  readonly #wanted = new Set<string>();
  readonly #running = new Map<Tap, NodeJS.Timeout>();

  constructor(
    private readonly taps: Taps,
    private readonly offer: Offer,
  ) {}

  request(filter: string): void {
    this.#wanted.add(filter);
    this.#startNext();
  }

  stop(): void {
    this.#wanted.clear();
    for (const tap of [...this.#running.keys()]) this.#end(tap);
  }

  #startNext(): void {
    const [filter] = this.#wanted;
    if (filter === undefined || this.#running.size >= AT_ONCE) return;
    this.#wanted.delete(filter);
    const serial = randomBytes(6).toString("hex");
    let wasQuiet = false;
    const tap: Tap = new Tap(filter, false, {
      onDelivery: (delivery) => {
        wasQuiet = false;
        if (delivery.retained) return this.offer(filter, serial, delivery);
        // The retained messages come before any other.
        this.#end(tap);
        return undefined;
      },
      onAnswer() {},
      onEnded: () => this.#end(tap),
    });
    const check = (): void => {
      if (wasQuiet) this.#end(tap);
      wasQuiet = tap.active && tap.unacknowledged.length === 0;
    };
    this.#running.set(tap, setInterval(check, QUIET_MS));
    this.taps.open(tap);
  }

  #end(tap: Tap): void {
    clearInterval(this.#running.get(tap));
    this.#running.delete(tap);
    this.taps.close(tap);
    this.#startNext();
  }
}
