import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { splitFrames } from "../../proto/ts/frames.ts";

/** Gives the frames to pass on. Until a promise settles, all behind it waits, the socket's closing too. */
type Filter = (frame: Uint8Array, client: WebSocket) => Uint8Array[] | Promise<Uint8Array[]>;

/** Passes whole frames to and from the gateway, through `up` and `down`, until the test ends. A concurrent test gives its own `atEnd`. */
export async function frameRelay(
  gatewayUrl: string,
  atEnd: (cleanup: () => void) => void = onTestFinished,
): Promise<{ url: string; up: Filter; down: Filter }> {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const pass: Filter = (frame) => [frame];
  const relay = { url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}/`, up: pass, down: pass };
  server.on("connection", (client) => {
    const gateway = new WebSocket(gatewayUrl, client.protocol);
    const opened = once(gateway, "open").catch(() => {});
    for (const [from, to, way] of [
      [client, gateway, "up"],
      [gateway, client, "down"],
    ] as const) {
      let turn: Promise<unknown> = opened;
      const inTurn = (act: () => unknown) => {
        turn = turn.then(act);
      };
      from.on("error", () => {}).on("close", () => inTurn(() => to.close()));
      from.on("message", (message: Buffer) => {
        for (const frame of splitFrames(message) ?? []) {
          inTurn(async () => {
            for (const passed of await relay[way](frame, client)) to.send(passed);
          });
        }
      });
    }
  });
  atEnd(() => {
    for (const client of server.clients) client.terminate();
    server.close();
  });
  return relay;
}
