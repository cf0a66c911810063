import { once } from "node:events";
import { onTestFinished } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { splitFrames } from "../../proto/ts/frames.ts";

/** Passes whole frames to and from the gateway, through `up` and `down`, which give the frames to pass on. */
export async function frameRelay(gatewayUrl: string) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const relay = {
    url: `ws://127.0.0.1:${server.address().port}`,
    up: (frame) => [frame],
    down: (frame) => [frame],
  };
  server.on("connection", (client) => {
    const gateway = new WebSocket(gatewayUrl, client.protocol);
    client.pause();
    gateway.on("open", () => client.resume());
    for (const [from, to, way] of [
      [client, gateway, "up"],
      [gateway, client, "down"],
    ]) {
      from.on("error", () => {}).on("close", () => to.terminate());
      from.on("message", (data) => {
        for (const frame of splitFrames(data).flatMap((each) => relay[way](each, client))) to.send(frame);
      });
    }
  });
  onTestFinished(() => server.close());
  return relay;
}
