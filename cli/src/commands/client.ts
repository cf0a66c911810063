import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import type { Api, Client, ClientQuery, Grant } from "../../../console/api/index.ts";
import { setting } from "../../../lib/service/settings.ts";
import { DEFAULT_SUITE, suites } from "../../../proto/ts/suites.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { fileError, readFile, writePrivateFile } from "../files.ts";
import { durationMs, jsonOption, pairs } from "../options.ts";
import { counted, note, print, printList, qrCode, withProgress } from "../output.ts";

interface Settings extends ConsoleSettings, Pick<ClientQuery, "role" | "search" | "state"> {
  suite?: string;
  allowResearchSuite?: boolean;
  attribute?: Record<string, string>;
  inviteTtl?: number;
  out?: string;
  credentials?: boolean;
  json?: boolean;
}

const roleOption = () => setting("--role <role>", "what it may publish and subscribe to (default: device)");
const suiteOptions = () => [
  setting("--suite <suite>", `its cipher suite (default: ${DEFAULT_SUITE})`).choices(
    suites.map(({ name }) => name),
  ),
  setting("--allow-research-suite", "accept a suite that is for comparing ciphers, not for protecting data"),
];
const ttlOption = () =>
  setting("--invite-ttl <time>", "how long the invite lasts (default: 7d)").argParser(durationMs);
const attributeOption = () =>
  setting("--attribute <name=value>", "fills {name} in its role's filters; may be repeated").argParser(pairs);

export async function allClients(api: Api, query: ClientQuery): Promise<Client[]> {
  const clients: Client[] = [];
  let cursor: string | undefined;
  do {
    const page = await api.call("GET /clients", { query: { ...query, cursor, limit: 1000 } });
    clients.push(...page.items);
    cursor = page.cursor;
    if (!cursor) noteQuarantined("client", page.quarantined, "remove");
  } while (cursor);
  return clients;
}

/** A secret is shown only once, so its file is checked before it is asked for. */
function checkOut(path: string | undefined, mayExist: boolean): void {
  if (path === undefined || path === "-") return;
  if (existsSync(path) && !(mayExist && statSync(path).isFile())) {
    throw new Error(`${path} exists already; remove it, or give another --out`);
  }
  try {
    accessSync(`${dirname(resolve(path))}/`, constants.W_OK);
  } catch (error) {
    throw fileError("write", path, error);
  }
}

async function showGrant(grant: Grant, { out, json }: Settings): Promise<void> {
  const { client, invite, credential } = grant;
  if (credential && out && out !== "-") {
    writePrivateFile(out, credential);
    note(`The credential of ${client.name} is in ${out}. Keep it secret.`);
    if (json) await print(JSON.stringify({ client }));
  } else if (json) await print(JSON.stringify(grant));
  else if (credential) await print(credential.trim());
  else if (invite) {
    note(await qrCode(invite, process.stderr));
    note(`Invite for ${client.name}. It works once, until ${client.inviteExpiresAt}:`);
    await print(invite);
  } else note(`${client.name} gets a new secret ${client.online ? "now" : "when it next connects"}.`);
}

async function add(name: string, settings: Settings): Promise<void> {
  const { role, suite, allowResearchSuite, attribute: attributes, inviteTtl: inviteTtlMs, out } = settings;
  checkOut(out, false);
  const access = out ? "credential" : "invite";
  const body = { name, role, suite, allowResearchSuite, attributes, inviteTtlMs, access } as const;
  await showGrant(await connectConsole(settings).call("POST /clients", { body }), settings);
}

async function list(settings: Settings): Promise<void> {
  const { role, search, state, json } = settings;
  await printList(await allClients(connectConsole(settings), { role, search, state }), json, {
    NAME: (client) => client.name,
    ROLE: (client) => client.role,
    SUITE: (client) => client.suite,
    STATE: (client) => client.state,
    "LAST SEEN": (client) => (client.online ? "online" : (client.lastSeenAt ?? "never")),
    ATTRIBUTES: (client) =>
      Object.entries(client.attributes)
        .map((pair) => pair.join("="))
        .join(" "),
  });
}

async function change(name: string, settings: Settings): Promise<void> {
  const { role, attribute } = settings;
  if (!role && !attribute) throw new Error("nothing to change: give --role or --attribute");
  const api = connectConsole(settings);
  const merged = Object.entries({
    ...(await api.call("GET /clients/:name", { name })).attributes,
    ...attribute,
  });
  const attributes = Object.fromEntries(merged.filter(([, value]) => value !== ""));
  await api.call("PATCH /clients/:name", { name, body: { role, attributes } });
  note(`Changed ${name}.`);
}

async function rotate(name: string, settings: Settings): Promise<void> {
  const api = connectConsole(settings);
  const { access } = await api.call("GET /clients/:name", { name });
  if (access === "credential" && !settings.out) {
    throw new Error(`${name} has a credential, which rotating ends at once. Give --out FILE for the new one`);
  }
  if (access !== "credential" && settings.out) {
    throw new Error(`${name} enrolled from an invite and stores its new secret itself. Leave --out out`);
  }
  checkOut(settings.out, true);
  await showGrant(await api.call("POST /clients/:name/rotate", { name }), settings);
}

async function importFile(path: string, settings: Settings): Promise<void> {
  const { role, suite, allowResearchSuite, inviteTtl: inviteTtlMs, credentials, json } = settings;
  const query = {
    role,
    suite,
    allowResearchSuite,
    inviteTtlMs,
    access: credentials ? "credential" : "invite",
  } as const;
  const [api, body] = [connectConsole(settings), readFile(path === "-" ? "/dev/stdin" : path)];
  const { items } = await withProgress(
    () => `importing ${path}`,
    () => api.call("POST /clients/import", { query, body }),
  );
  await printList(items, json, {
    NAME: ({ client }) => client.name,
    [query.access.toUpperCase()]: ({ invite, credential }: Grant) =>
      invite ?? JSON.stringify(JSON.parse(credential ?? "")),
  });
  note(`Added ${counted(items.length, "client")}. Their secrets are not shown again.`);
}

export function addClient(program: Command): void {
  const sub = consoleGroup(program, "client", "add, list, change and revoke clients");
  const out = (what: string) => setting("--out <file>", `${what} (- is standard output)`);

  sub(
    "add <name>",
    "add a client, and print its invite and QR code",
    ["edgeseal client add tablet-1", "edgeseal client add backend --role app --out backend.json"],
    [
      roleOption(),
      ...suiteOptions(),
      attributeOption(),
      ttlOption(),
      out("write a credential here instead"),
      jsonOption(),
    ],
  ).action(add);
  sub(
    "list",
    "list clients",
    ["edgeseal client list --search tablet", "edgeseal client list --state invited --json"],
    [
      setting("--search <words>", "only those with these in their name, role or attributes"),
      setting("--role <role>", "only those with this role"),
      setting("--state <state>", "only those in this state").choices(["invited", "active", "revoked"]),
      jsonOption(),
    ],
  ).action(list);
  sub(
    "import <file.csv>",
    "add every client of a CSV file, or none. It has a name column, and may have role, suite and attributes",
    [
      "edgeseal client import tablets.csv > invites.txt",
      "edgeseal client import meters.csv --credentials --json",
    ],
    [
      roleOption(),
      ...suiteOptions(),
      ttlOption(),
      setting("--credentials", "issue credentials, not invites"),
      jsonOption(),
    ],
  ).action(importFile);
  sub(
    "set <name>",
    "change a client's role or attributes; an empty value removes an attribute",
    ["edgeseal client set tablet-1 --role picker --attribute site=leeds"],
    [setting("--role <role>", "its new role"), attributeOption()],
  ).action(change);
  sub(
    "invite <name>",
    "invite a client again, which ends its older secrets and keeps its outbox",
    ["edgeseal client invite tablet-1 --invite-ttl 1h"],
    [ttlOption(), jsonOption()],
  ).action(async (name: string, settings: Settings) => {
    const body = { inviteTtlMs: settings.inviteTtl };
    await showGrant(
      await connectConsole(settings).call("POST /clients/:name/invite", { name, body }),
      settings,
    );
  });
  sub(
    "rotate <name>",
    "replace a client's secret",
    ["edgeseal client rotate tablet-1", "edgeseal client rotate backend --out backend.json"],
    [out("for a client with a credential: the new one's file"), jsonOption()],
  ).action(rotate);
  sub("revoke <name>", "end a client's access and empty its inboxes", [
    "edgeseal client revoke tablet-1",
  ]).action(async (name: string, settings: Settings) => {
    await connectConsole(settings).call("POST /clients/:name/revoke", { name });
    note(`Revoked ${name}.`);
  });
  sub("remove <name>", "forget a revoked client, or a quarantined one with its inboxes", [
    "edgeseal client remove tablet-1",
  ]).action(async (name: string, settings: Settings) => {
    await connectConsole(settings).call("DELETE /clients/:name", { name });
    note(`Removed ${name}.`);
  });
}
