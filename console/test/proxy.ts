import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

/** Passes `prefix` on to `target()` as nginx does with `proxy_pass http://console/;`, and notes what misses it. */
export async function startProxy(prefix: string, target: () => string) {
  const strays: string[] = [];
  const server = createServer((incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    if (!url.startsWith(`${prefix}/`)) {
      strays.push(url);
      outgoing.writeHead(404).end();
      return;
    }
    const passed = request(target() + url.slice(prefix.length), { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    outgoing.on("close", () => passed.destroy());
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}/`,
    strays,
    close() {
      server.close().closeAllConnections();
    },
  };
}
