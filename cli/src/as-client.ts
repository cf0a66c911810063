// Connects `pub`, `sub` and `demo` through the SDK, as any program would.
import { Option } from "commander";
import type { Client, ConnectOptions } from "../../edge-client/src/api.ts";
import { setting, urlOf } from "../../lib/service/settings.ts";
import { parseAccess } from "../../proto/ts/access.ts";
import { readFile } from "./files.ts";
import { dataFolder } from "./local/data-folder.ts";
import { currentRun } from "./local/run-record.ts";
import { dataOption } from "./options.ts";
import { messageOf, note } from "./output.ts";

export interface GatewaySettings {
  data: string;
  innerGatewayUrl?: string;
}

export interface ClientSettings extends GatewaySettings {
  as: string;
  name?: string;
}

export const innerGatewayOption = (): Option =>
  setting("--inner-gateway-url <url>", "reach the gateway here, not at its public address").argParser(
    urlOf("ws"),
  );

export function clientOptions(): Option[] {
  const as = setting(
    "--as <file>",
    "the client's credential, or a file that holds its invite or a group link",
  );
  const name = new Option(
    "--name <name>",
    "with a group link: the name to enrol under (default: a generated one)",
  );
  return [as.makeOptionMandatory(), name, innerGatewayOption(), dataOption()];
}

/** The local system's own gateway needs no proxy, and no trust in the certificate of `--lan`. */
function gatewayFor(publicUrl: string, { data, innerGatewayUrl }: GatewaySettings): string | undefined {
  if (innerGatewayUrl) return innerGatewayUrl;
  try {
    const local = currentRun(dataFolder(data))?.addresses;
    return local?.publicGateway === publicUrl ? local.gateways[0] : undefined;
  } catch {
    // Another user's system: the public address is then the way in.
    return undefined;
  }
}

export async function connectWith(
  access: string,
  settings: GatewaySettings,
  options: ConnectOptions,
): Promise<Client> {
  const { connect } = await import("../../edge-client/src/node.ts");
  const { kind, gateway } = parseAccess(access);
  // A link enrols once, so the secret that it brings must be kept.
  if (options.name !== undefined && kind !== "group link")
    throw new Error(`--name goes with a group link, and this ${kind} names its client itself`);
  const storage = kind === "credential" ? "memory" : "durable";
  return connect(access, { storage, namespace: "cli", gateway: gatewayFor(gateway, settings), ...options });
}

function readAccess(path: string): string {
  const bytes = readFile(path);
  // PowerShell's `>` writes UTF-16.
  const text = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8");
  try {
    parseAccess(text);
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}. 'edgeseal client add NAME --out FILE' makes a credential`);
  }
  return text;
}

/** Fails at once if the link cannot be made. Later outages are reported, and waited out. */
export async function connectAs(settings: ClientSettings): Promise<Client> {
  const client = await connectWith(readAccess(settings.as), settings, {
    name: settings.name,
    wait: true,
    outbox: { whenFull: "wait" },
  });
  let isDown = false;
  client.on("status", (status) => {
    if (status.state === "waiting" && !isDown) note(`${status.error.message}; trying again`);
    if (status.state === "online" && isDown) note("connected again");
    if (status.state !== "connecting") isDown = status.state === "waiting";
  });
  return client;
}

/** Rejects when the client is stopped for good, as when it is revoked. */
export function whenStopped(client: Client): Promise<never> {
  return new Promise((_resolve, reject) => {
    client.on("status", (status) => status.state === "stopped" && reject(status.error));
  });
}

export function whenInterrupted(): Promise<void> {
  return new Promise((resolve) => process.once("SIGINT", () => resolve()).once("SIGTERM", () => resolve()));
}
