// A loopback proxy in front of a gateway that behaves like bad Wi-Fi.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

interface Pair {
  ends: [client: Socket, gateway: Socket];
  stalled: boolean;
}

export class BadLink {
  /** While false, new connections are reset. */
  reachable = true;
  /** From clients to the gateway. */
  bytesPerSecond = Number.POSITIVE_INFINITY;
  /** How many connections clients have made, reset ones included. */
  attempts = 0;
  readonly #pairs = new Set<Pair>();
  readonly #target: URL;
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));

  private constructor(gatewayUrl: string) {
    this.#target = new URL(gatewayUrl);
  }

  static async before(gatewayUrl: string): Promise<BadLink> {
    const link = new BadLink(gatewayUrl);
    await once(link.#server.listen(0, "127.0.0.1"), "listening");
    return link;
  }

  get url(): string {
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#target.pathname}`;
  }

  /** The same invite, by way of this link. */
  reroute(invite: string): string {
    const [page, fragment] = invite.split("#");
    const fields = new URLSearchParams(fragment);
    fields.set("g", this.url);
    return `${page}#${fields}`;
  }

  /** Resets the present connections. */
  cut(): void {
    for (const { ends } of this.#pairs) for (const end of ends) end.destroy();
    this.#pairs.clear();
  }

  /** The present connections pass nothing any more, not even their closing. */
  stall(): void {
    for (const pair of this.#pairs) pair.stalled = true;
  }

  /** What that end of the present connections sends is kept waiting, until the returned function is called. */
  hold(end: "client" | "gateway"): () => void {
    const held = [...this.#pairs].map(({ ends }) => ends[end === "client" ? 0 : 1].pause());
    return () => {
      for (const socket of held) socket.resume();
    };
  }

  down(): void {
    this.reachable = false;
    this.cut();
  }

  up(): void {
    this.reachable = true;
  }

  async close(): Promise<void> {
    this.down();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(client: Socket): void {
    this.attempts++;
    client.on("error", () => {});
    if (!this.reachable) return void client.resetAndDestroy();
    const gateway = connect({ host: this.#target.hostname, port: Number(this.#target.port), noDelay: true });
    const pair: Pair = { ends: [client, gateway], stalled: false };
    this.#pairs.add(pair);
    for (const [from, to] of [pair.ends, [gateway, client]]) {
      from.on("error", () => {});
      from.on("close", () => pair.stalled || to.end());
      from.on("data", (chunk) => {
        if (pair.stalled) return;
        to.write(chunk);
        if (from !== client || !Number.isFinite(this.bytesPerSecond)) return;
        from.pause();
        setTimeout(() => from.resume(), (1000 * chunk.length) / this.bytesPerSecond);
      });
    }
  }
}
