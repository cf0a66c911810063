import { type Command, InvalidArgumentError } from "commander";
import type { Scope } from "../../../console/api/index.ts";
import { durationMs } from "../../../lib/service/quantities.ts";
import { setting } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { jsonOption, pairs, repeated } from "../options.ts";
import { note, print, printList } from "../output.ts";

interface Settings extends ConsoleSettings {
  scope: string[];
  role?: string[];
  publish?: string[];
  read?: string[];
  where?: Record<string, string>;
  ttl?: number;
  json?: boolean;
}

function condition(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const all = pairs(text, earlier);
  if (Object.keys(all).length > Object.keys(earlier).length) return all;
  throw new InvalidArgumentError("Name each attribute once: a client must match every --where.");
}

export function addToken(program: Command): void {
  const sub = consoleGroup(program, "token", "make and revoke tokens for the REST API and the dashboard");
  sub(
    "add <name>",
    "make a token, and print it this once",
    [
      "edgeseal token add backend --scope read,publish --read 'sensors/#' --publish 'commands/#'",
      "edgeseal token add wall-screen --scope stats --ttl 90d",
      "edgeseal token add leeds --scope clients:read,read --where site=leeds",
    ],
    [
      setting(
        "--scope <scopes>",
        "admin, clients, clients:read, publish, read, audit or stats; several with commas",
      )
        .argParser(repeated)
        .makeOptionMandatory(),
      setting(
        "--role <role>",
        "with clients: a role whose clients it manages (default: device); with clients:read: one that it sees (default: all)",
      ).argParser(repeated),
      setting("--publish <filter>", "with publish: where it may publish (default: #)").argParser(repeated),
      setting(
        "--read <filter>",
        "with read: what it may read (default: #, $events/# and $alerts/#)",
      ).argParser(repeated),
      setting("--where <name=value>", "confine it to the clients that have this attribute").argParser(
        condition,
      ),
      setting("--ttl <time>", "how long it lasts (default: for ever)").argParser(durationMs),
      jsonOption(),
    ],
  ).action(async (name: string, settings: Settings) => {
    const { role: roles, publish, read, where, ttl: ttlMs } = settings;
    // The console refuses a scope that it does not know.
    const scopes = [...new Set(settings.scope.flatMap((list) => list.split(",")))] as Scope[];
    const body = { name, scopes, roles, publish, read, where, ttlMs };
    const issued = await connectConsole(settings).call("POST /tokens", { body });
    await print(settings.json ? JSON.stringify(issued) : issued.token);
  });
  sub("list", "list tokens", ["edgeseal token list"], [jsonOption()]).action(async (settings: Settings) => {
    const { items, quarantined } = await connectConsole(settings).call("GET /tokens");
    noteQuarantined("token", quarantined, "revoke");
    await printList(items, settings.json, {
      NAME: (token) => token.name,
      SCOPES: (token) => token.scopes.join(","),
      ROLES: (token) => token.roles.join(","),
      PUBLISH: (token) => token.publish.join(" "),
      READ: (token) => token.read.join(" "),
      WHERE: ({ where = {} }) =>
        Object.entries(where)
          .map(([name, value]) => `${name}=${value}`)
          .join("; "),
      EXPIRES: (token) => token.expiresAt ?? "never",
    });
  });
  sub("revoke <name>", "end a token", ["edgeseal token revoke backend"]).action(
    async (name: string, settings: Settings) => {
      await connectConsole(settings).call("DELETE /tokens/:name", { name });
      note(`Revoked the token ${name}.`);
    },
  );
}
