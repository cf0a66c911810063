import type { Command } from "commander";
import { setting } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { jsonOption, repeated } from "../options.ts";
import { note, printList } from "../output.ts";

interface Settings extends ConsoleSettings {
  publish?: string[];
  subscribe?: string[];
  json?: boolean;
}

export function addRole(program: Command): void {
  const sub = consoleGroup(program, "role", "say what clients may publish and subscribe to");
  sub(
    "set <name>",
    "add a role, or replace its filters. {client} stands for a client's name, {site} for its attribute",
    ["edgeseal role set picker --publish 'scans/{site}/{client}/#' --subscribe 'orders/{site}/#'"],
    [
      setting("--publish <filter>", "may be repeated").argParser(repeated),
      setting("--subscribe <filter>", "may be repeated").argParser(repeated),
    ],
  ).action(async (name: string, settings: Settings) => {
    const { publish = [], subscribe = [] } = settings;
    if (publish.length + subscribe.length === 0)
      throw new Error("give at least one --publish or --subscribe");
    await connectConsole(settings).call("PUT /roles/:name", { name, body: { publish, subscribe } });
    note(`Saved the role ${name}.`);
  });
  sub("list", "list roles", ["edgeseal role list"], [jsonOption()]).action(async (settings: Settings) => {
    const { items, quarantined } = await connectConsole(settings).call("GET /roles");
    noteQuarantined("role", quarantined, "set");
    await printList(items, settings.json, {
      NAME: (role) => role.name,
      CLIENTS: (role) => role.clients,
      PUBLISH: (role) => role.publish.join(" "),
      SUBSCRIBE: (role) => role.subscribe.join(" "),
    });
  });
  sub("remove <name>", "remove a role that no client has", ["edgeseal role remove picker"]).action(
    async (name: string, settings: Settings) => {
      await connectConsole(settings).call("DELETE /roles/:name", { name });
      note(`Removed the role ${name}.`);
    },
  );
}
