import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { formatCredential } from "../../proto/ts/access.ts";
import { connect } from "../src/node.ts";

/** A client's surroundings with no system to reach: a folder, and a gateway that hangs up. */
export async function offline(name = "sensor") {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const folder = mkdtempSync(join(tmpdir(), "edgeseal-sdk-"));
  const gateway = `ws://127.0.0.1:${server.address().port}`;
  const credential = formatCredential({
    gateway,
    name,
    suite: "estate-tweaes",
    secret: new Uint8Array(32).fill(7),
  });
  const clients = [];
  onTestFinished(async () => {
    await Promise.all(clients.map((client) => client.close()));
    server.close();
    rmSync(folder, { recursive: true });
  });
  const home = join(folder, "default", name);
  return {
    folder,
    home,
    gateway,
    credential,
    outboxFiles: () =>
      readdirSync(home).flatMap((file) => (file.endsWith(".outbox") ? join(home, file) : [])),
    async start(options = {}) {
      clients.push(await connect(credential, { folder, wait: false, ...options }));
      return clients.at(-1);
    },
  };
}

export const nextEvent = (client, event) => new Promise((resolve) => client.on(event, resolve));
