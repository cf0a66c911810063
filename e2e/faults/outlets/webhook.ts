// A webhook that answers 400 to any batch that holds one of the workload's unwelcome messages.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Message } from "../../../console/api/index.ts";
import { Witness } from "../checker.ts";
import { type Place, sight } from "../payload.ts";

const UNWELCOME_EVERY = 1000;
/** Early, so that a client that is soon killed has sent one too. */
const FIRST_UNWELCOME = 125;

export const isUnwelcome = ({ number }: Place): boolean => number % UNWELCOME_EVERY === FIRST_UNWELCOME;

export class Webhook {
  readonly witness = new Witness();
  /** While it is set, every request gets this status. */
  outage: number | undefined;
  readonly #server = createServer((request, response) => {
    json(request).then(
      (body) => response.writeHead(this.#answer((body as { messages: Message[] }).messages)).end(),
      // The sender was killed in mid-request.
      () => response.destroy(),
    );
  });

  /** Gives its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #answer(messages: Message[]): number {
    if (this.outage) return this.outage;
    const sightings = messages.map(({ from, topic, text = "" }) => sight(from, topic, text));
    if (sightings.some(isUnwelcome)) return 400;
    for (const sighting of sightings) this.witness.see(sighting);
    return 204;
  }
}
