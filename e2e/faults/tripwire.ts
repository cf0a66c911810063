// A relay in front of a gateway that stops a handshake at a chosen frame, so that a fault can strike just there.
import { wire } from "../../proto/ts/wire.ts";
import { frameRelay } from "../support/frame-relay.ts";

const { FRAME_KIND_WELCOME, FRAME_KIND_CONTROL } = wire.FrameKind;

export const STEPS = ["welcome", "confirmation", "ready"] as const;
type Step = (typeof STEPS)[number];

export class Tripwire {
  /** Whether it has stopped a frame since `arm`. */
  tripped = false;
  #step: Step | undefined;
  #released = Promise.resolve();
  /** The next step of each socket's handshake. */
  readonly #expected = new WeakMap<object, Step | undefined>();

  private constructor(readonly url: string) {}

  static async before(gatewayUrl: string): Promise<Tripwire> {
    const relay = await frameRelay(gatewayUrl);
    const tripwire = new Tripwire(relay.url);
    relay.up = (frame, client) => tripwire.#pass(frame, client, "confirmation");
    relay.down = (frame, client) => tripwire.#pass(frame, client, "ready");
    return tripwire;
  }

  /** The next such frame, and all behind it, wait until the returned function is called. */
  arm(step: Step): () => void {
    let release = () => {};
    this.#released = new Promise((resolve) => {
      release = resolve;
    });
    [this.#step, this.tripped] = [step, false];
    return release;
  }

  /** `controlStep` is what the first control frame this way is, after a welcome. */
  async #pass(frame: Uint8Array, client: object, controlStep: Step): Promise<Uint8Array[]> {
    const isExpected = frame[0] === FRAME_KIND_CONTROL && this.#expected.get(client) === controlStep;
    const step = frame[0] === FRAME_KIND_WELCOME ? "welcome" : isExpected ? controlStep : undefined;
    if (step) this.#expected.set(client, STEPS[STEPS.indexOf(step) + 1]);
    if (step && step === this.#step) {
      [this.#step, this.tripped] = [undefined, true];
      await this.#released;
    }
    return [frame];
  }
}
