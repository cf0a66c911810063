import type { Command } from "commander";
import { setting, urlOf } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, consoleOptions, findConsole, localAddresses, loginLink } from "../console.ts";
import { command } from "../options.ts";
import { print } from "../output.ts";

export function addDashboard(program: Command): void {
  command(
    program,
    "dashboard",
    "print a link that opens the dashboard, logged in",
    ["edgeseal dashboard"],
    [
      setting("--public-url <url>", "the console's address as a browser reaches it").argParser(urlOf("http")),
      ...consoleOptions(),
    ],
  ).action(async (settings: ConsoleSettings & { publicUrl?: string }) => {
    const url = settings.publicUrl ?? settings.console ?? localAddresses(settings.data).publicConsole;
    await print(loginLink(url, findConsole(settings).token));
  });
}
