import { spawn } from "node:child_process";
import type { Client } from "../../../edge-client/src/api.ts";
import { fromRoot } from "../../../setup/esbuild.ts";
import { addFleet } from "../../support/fleet.ts";
import { freePort } from "../../support/servers.ts";
import { Running, type System, startSystem, until } from "../../support/system.ts";
import { connect } from "./sdk.ts";
import type { Endpoint, Processes, Setting, Subject } from "./subject.ts";

export const processesOf = (system: System): Processes =>
  Object.fromEntries(
    (["gateway", "redis", "worker", "console"] as const).map((name) => [name, system.pids(name)]),
  );

export const asEndpoint = (client: Client): Endpoint => ({
  name: client.name,
  publish: (topic, payload) => client.publish(topic, payload),
  subscribe: (filter, take) => client.subscribe(filter, ({ payload }) => take(payload), { durable: true }),
  close: () => client.close(),
});

/** `up` with its defaults. Its own gateway serves the console, and a second one ends the clients' TLS. */
export async function startEdgeseal({ tls, devices }: Setting): Promise<Subject> {
  const system = await startSystem({ engine: "auto" });
  const [port, opsPort] = [await freePort(), await freePort()];
  const flags = [
    ...[
      "--port",
      `${port}`,
      "--ops-port",
      `${opsPort}`,
      "--tls-cert-file",
      tls.certFile,
      "--tls-key-file",
      tls.keyFile,
    ],
    ...["--redis", system.addresses.redis.replace("//", "//gateway@")],
    ...["--redis-password-file", system.folder.gatewayPassword],
  ];
  const gateway = new Running(spawn(process.execPath, [fromRoot("build/js/gateway.js"), ...flags]));
  const ready = (): Promise<boolean> =>
    fetch(`http://127.0.0.1:${opsPort}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  await until(ready, () => `the TLS gateway:\n${gateway.stderr}`);
  const credentials = await addFleet(system, "device", devices);
  let apps = 0;

  const join = async (credential?: string): Promise<Endpoint> =>
    asEndpoint(await connect(credential, { storage: "memory", gateway: `wss://127.0.0.1:${port}/` }));
  const processes = processesOf(system);
  processes.gateway?.push(gateway.child.pid as number);

  return {
    processes,
    connectDevice: (index) => join(credentials[index]),
    connectApp: async () => join((await system.addCredential(`app-${apps++}`, { role: "app" })).text),
    close: () => gateway.stop().then(() => system.close()),
  };
}
