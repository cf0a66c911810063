import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AckPolicy, DeliverPolicy, type JsMsg, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { wsconnect } from "@nats-io/nats-core";
import { WebSocket } from "ws";
import { findProgram } from "../../../cli/src/programs.ts";
import { fromRoot } from "../../../setup/esbuild.ts";
import { freePort, startServer } from "../../support/servers.ts";
import type { Endpoint, Setting, Subject } from "./subject.ts";

const SERVER_MODULE = "github.com/nats-io/nats-server/v2@v2.15.3";
const PULL_MESSAGES = 2000;
const ACK_DELAY_MS = 50;

const subjectOf = (topic: string): string => topic.replaceAll("/", ".").replace("#", ">");

/** The current release if Go is there to build it, else the system's. */
function natsServer(): string {
  const built = fromRoot("build/peers/nats-server");
  if (!existsSync(built) && findProgram("go")) {
    console.error("building nats-server, once");
    execFileSync("go", ["install", SERVER_MODULE], {
      env: { ...process.env, GOBIN: fromRoot("build/peers") },
    });
  }
  const program = existsSync(built) ? built : findProgram("nats-server");
  if (!program) throw new Error("nats-server is missing; install it, or Go");
  return program;
}

/** A file store, with pull consumers that acknowledge cumulatively, as edgeseal's clients do. */
export async function startJetStream({ dir, tls, devices }: Setting, fsync: boolean): Promise<Subject> {
  const [port, plainPort] = [await freePort(), await freePort()];
  const config = join(dir, "nats.conf");
  const settings = {
    listen: `127.0.0.1:${plainPort}`,
    jetstream: { store_dir: dir, ...(fsync && { sync_interval: "always" }) },
    websocket: {
      listen: `127.0.0.1:${port}`,
      tls: { cert_file: tls.certFile, key_file: tls.keyFile, timeout: 30 },
    },
  };
  writeFileSync(config, JSON.stringify(settings));
  const server = await startServer(natsServer(), ["-c", config], "Server is ready");
  const open = () =>
    wsconnect({
      servers: `wss://127.0.0.1:${port}`,
      wsFactory: async (url) => ({
        socket: new WebSocket(url, { perMessageDeflate: false }) as unknown as globalThis.WebSocket,
        encrypted: true,
      }),
    });
  const admin = await open();
  const manager = await jetstreamManager(admin, { timeout: 60_000 });
  for (const name of ["sensors", "commands"])
    await manager.streams.add({ name, subjects: [`${name}.>`], max_consumers: devices });
  let apps = 0;

  async function connect(name: string): Promise<Endpoint> {
    const connection = await open();
    const client = jetstream(connection, { timeout: 60_000 });
    return {
      name,
      publish: (topic, payload) => client.publish(subjectOf(topic), payload),
      async subscribe(filter, take) {
        const stream = filter.split("/")[0] as string;
        await manager.consumers.add(stream, {
          durable_name: name,
          filter_subject: subjectOf(filter),
          deliver_policy: DeliverPolicy.New,
          ack_policy: AckPolicy.All,
          max_ack_pending: 100_000,
        });
        let latest: JsMsg | undefined;
        const acknowledge = (): void => {
          if (!connection.isClosed()) latest?.ack();
          latest = undefined;
        };
        const callback = (message: JsMsg): void => {
          if (!latest) setTimeout(acknowledge, ACK_DELAY_MS);
          latest = message;
          take(message.data);
        };
        return (await client.consumers.get(stream, name)).consume({ max_messages: PULL_MESSAGES, callback });
      },
      close: () => connection.close(),
    };
  }

  return {
    processes: { nats: [server.child.pid as number] },
    connectDevice: (index) => connect(`device-${index}`),
    connectApp: () => connect(`app-${apps++}`),
    close: () => admin.close().then(() => server.stop("SIGKILL")),
  };
}
