// A relay in front of a gateway that stops a handshake at a chosen frame, so that a fault can strike just there.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { wire } from "../../proto/ts/wire.ts";

export const STEPS = ["welcome", "confirmation", "ready"] as const;
export type Step = (typeof STEPS)[number];

export class Tripwire {
  /** Whether it has stopped a frame since `arm`. */
  tripped = false;
  #step: Step | undefined;
  #released = Promise.resolve();
  readonly #server = new WebSocketServer({ host: "127.0.0.1", port: 0 });

  static async before(gatewayUrl: string): Promise<Tripwire> {
    const tripwire = new Tripwire();
    tripwire.#server.on("connection", (client) =>
      tripwire.#relay(client, new WebSocket(gatewayUrl, client.protocol)),
    );
    await once(tripwire.#server, "listening");
    return tripwire;
  }

  get url(): string {
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}/`;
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

  close(): void {
    for (const client of this.#server.clients) client.terminate();
    this.#server.close();
  }

  #relay(client: WebSocket, gateway: WebSocket): void {
    let expected: Step | undefined;
    for (const [from, to] of [
      [client, gateway],
      [gateway, client],
    ]) {
      let turn: Promise<unknown> = once(gateway, "open").catch(() => {});
      const inTurn = (act: () => unknown) => {
        turn = turn.then(act);
      };
      from.on("error", () => {}).on("close", () => inTurn(() => to.close()));
      from.on("message", (frame: Buffer) => {
        const { FRAME_KIND_WELCOME, FRAME_KIND_CONTROL } = wire.FrameKind;
        const isExpected =
          frame[0] === FRAME_KIND_CONTROL && (expected === "confirmation") === (from === client);
        const step = frame[0] === FRAME_KIND_WELCOME ? "welcome" : isExpected ? expected : undefined;
        if (step) expected = STEPS[STEPS.indexOf(step) + 1];
        if (step && step === this.#step) {
          [this.#step, this.tripped] = [undefined, true];
          inTurn(() => this.#released);
        }
        inTurn(() => to.readyState === WebSocket.OPEN && to.send(frame));
      });
    }
  }
}
