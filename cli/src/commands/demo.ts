import type { Command } from "commander";
import type { Api, Client as ClientRecord } from "../../../console/api/index.ts";
import type { Client } from "../../../edge-client/src/api.ts";
import { wholeNumber } from "../../../lib/service/settings.ts";
import { suites } from "../../../proto/ts/suites.ts";
import { connectWith, type GatewaySettings, innerGatewayOption, whenInterrupted } from "../as-client.ts";
import { type ConsoleSettings, connectConsole, consoleOptions } from "../console.ts";
import { command } from "../options.ts";
import { counted, note, withProgress } from "../output.ts";
import { allClients } from "./client-search.ts";

export const MOST_DEMO_DEVICES = 10_000;
const PERIOD_MS = 1000;
const AT_ONCE = 32;
const ESTATE = suites.filter(({ name }) => name.includes("estate"));

/** Secrets are kept nowhere, so a device from an earlier run gets a new one. Others' clients are left alone. */
async function credentialFor(
  api: Api,
  name: string,
  index: number,
  existing?: ClientRecord,
): Promise<string | undefined> {
  if (!existing) {
    const suite = ESTATE[index % ESTATE.length]?.name;
    const body = { name, suite, access: "credential", attributes: { simulated: "yes" } } as const;
    return (await api.call("POST /clients", { body })).credential;
  }
  const isOurs =
    existing.attributes.simulated === "yes" &&
    existing.state === "active" &&
    existing.access === "credential";
  return isOurs ? (await api.call("POST /clients/:name/rotate", { name })).credential : undefined;
}

/** A room's climate, drifting over a few minutes. */
function simulate(client: Client): void {
  const phase = Math.random() * 2 * Math.PI;
  const drift = (middle: number, swing: number, periodS: number): number => {
    const wave = Math.sin(phase + (2 * Math.PI * Date.now()) / (1000 * periodS)) + (Math.random() - 0.5) / 10;
    return Math.round(100 * (middle + swing * wave)) / 100;
  };
  const send = (): void => {
    if (client.status.state === "stopped") return;
    const reading = {
      celsius: drift(21, 3, 240),
      humidity: drift(45, 10, 410),
      co2: Math.round(drift(700, 250, 330)),
    };
    // Its only failure is a client that has stopped, which ends the simulation at the next turn.
    client.enqueue(`sensors/${client.name}/climate`, reading).catch(() => {});
    setTimeout(send, PERIOD_MS);
  };
  setTimeout(send, Math.random() * PERIOD_MS);
}

async function demo(count: number, settings: ConsoleSettings & GatewaySettings): Promise<void> {
  const api = connectConsole(settings);
  const existing = new Map(
    (await allClients(api, { search: "demo-" })).map((client) => [client.name, client]),
  );
  const clients: Client[] = [];
  let next = 0;
  const startDevices = async (): Promise<void> => {
    for (let index = next++; index < count; index = next++) {
      const name = `demo-${index + 1}`;
      const credential = await credentialFor(api, name, index, existing.get(name));
      if (!credential) continue;
      const client = await connectWith(credential, settings, {
        wait: false,
        outbox: { messages: 600, whenFull: "drop-oldest" },
      });
      // They take commands, so that the dashboard can show deliveries.
      for (const to of [name, "all"]) await client.subscribe(`commands/${to}/#`, () => {});
      simulate(client);
      clients.push(client);
    }
  };
  await withProgress(
    () => `${clients.length} of ${count} devices started`,
    () => Promise.all(Array.from({ length: AT_ONCE }, startDevices)),
  );
  const passedOver =
    clients.length < count ? ` (${count - clients.length} of the names are revoked or taken)` : "";
  note(`${counted(clients.length, "simulated device")} sending a reading a second${passedOver}`);
  // With every device revoked, nothing else would keep the process alive.
  setInterval(() => {}, 3_600_000);
  await whenInterrupted();
  await Promise.all(clients.map((client) => client.close()));
}

export function addDemo(program: Command): void {
  command(
    program,
    "demo",
    "run simulated devices, named demo-1 and up, until Ctrl-C",
    ["edgeseal demo 100"],
    [innerGatewayOption(), ...consoleOptions()],
  )
    .argument("<count>", "how many", wholeNumber(1, MOST_DEMO_DEVICES))
    .action(demo);
}
