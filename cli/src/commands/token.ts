import type { Command } from "commander";
import type { Scope } from "../../../console/api/index.ts";
import { setting } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { durationMs, jsonOption, repeated } from "../options.ts";
import { note, print, printList } from "../output.ts";

interface Settings extends ConsoleSettings {
  scope: string[];
  role?: string[];
  publish?: string[];
  read?: string[];
  ttl?: number;
  json?: boolean;
}

export function addToken(program: Command): void {
  const sub = consoleGroup(program, "token", "make and revoke tokens for the REST API and the dashboard");
  sub(
    "add <name>",
    "make a token, and print it this once",
    [
      "edgeseal token add backend --scope read,publish --read 'sensors/#' --publish 'commands/#'",
      "edgeseal token add wall-screen --scope stats --ttl 90d",
    ],
    [
      setting("--scope <scopes>", "admin, clients, publish, read or stats; several with commas")
        .argParser(repeated)
        .makeOptionMandatory(),
      setting("--role <role>", "with clients: a role whose clients it manages (default: device)").argParser(
        repeated,
      ),
      setting("--publish <filter>", "with publish: where it may publish (default: #)").argParser(repeated),
      setting("--read <filter>", "with read: what it may read (default: everything)").argParser(repeated),
      setting("--ttl <time>", "how long it lasts (default: for ever)").argParser(durationMs),
      jsonOption(),
    ],
  ).action(async (name: string, settings: Settings) => {
    const { role: roles, publish, read, ttl: ttlMs } = settings;
    // The console refuses a scope that it does not know.
    const scopes = [...new Set(settings.scope.flatMap((list) => list.split(",")))] as Scope[];
    const body = { name, scopes, roles, publish, read, ttlMs };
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
