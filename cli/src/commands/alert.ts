import { type Command, InvalidArgumentError } from "commander";
import { conditionOf } from "../../../console/api/alert-words.ts";
import type { OpenAlert } from "../../../console/api/index.ts";
import { LIMITS } from "../../../console/api/limits.ts";
import { durationMs } from "../../../lib/service/quantities.ts";
import { setting } from "../../../lib/service/settings.ts";
import { type ConsoleSettings, connectConsole, consoleGroup, noteQuarantined } from "../console.ts";
import { jsonOption } from "../options.ts";
import { counted, note, print, printable, printList } from "../output.ts";

const OPEN_SHOWN = 20;

interface Settings extends ConsoleSettings {
  filter: string;
  field?: string;
  above?: number;
  below?: number;
  for?: number;
  silent?: number;
  open?: boolean;
  json?: boolean;
}

function threshold(text: string): number {
  const value = text.trim() === "" ? Number.NaN : Number(text);
  if (Number.isFinite(value)) return value;
  throw new InvalidArgumentError("Give a number, such as -15 or 0.5.");
}

function wait(shortestMs: number): (text: string) => number {
  return (text) => {
    const ms = durationMs(text);
    if (ms >= shortestMs && ms <= LIMITS.alertWaitMs) return ms;
    throw new InvalidArgumentError(
      `Give ${shortestMs > 0 ? `from ${shortestMs / 1000}s to` : "at most"} 1y.`,
    );
  };
}

async function set(name: string, settings: Settings): Promise<void> {
  const { filter, field, above, below, for: forMs, silent: silentMs } = settings;
  if (silentMs === undefined && (above ?? below) === undefined)
    throw new Error("say what to watch for: --field with --above or --below, or else --silent");
  if (silentMs === undefined && !field)
    throw new Error("give the --field to compare; for a bare number, that is --field value");
  const body = { filter, field, above, below, forMs, silentMs };
  const alert = await connectConsole(settings).call("PUT /alerts/:name", { name, body });
  note(`Saved the alert ${name}. Its messages go to $alerts/${name}/SENDER.`);
  if (settings.json) await print(printable(JSON.stringify(alert)));
}

function printOpen(items: OpenAlert[], json: boolean | undefined): Promise<void> {
  return printList(items, json, {
    ALERT: ({ alert }) => alert,
    FROM: ({ from }) => from,
    TOPIC: ({ topic }) => topic,
    VALUE: ({ value }) => value ?? "silent",
    SINCE: ({ since }) => since,
  });
}

async function list(settings: Settings): Promise<void> {
  const api = connectConsole(settings);
  if (settings.open) {
    const { items, total } = await api.call("GET /alerts/open", { query: { limit: LIMITS.alertWatches } });
    if (total > items.length) note(`These are the latest of ${counted(total, "open alert")}.`);
    return printOpen(items, settings.json);
  }
  const { items, quarantined } = await api.call("GET /alerts");
  noteQuarantined("alert", quarantined, "remove");
  await printList(items, settings.json, {
    NAME: ({ name }) => name,
    FILTER: ({ filter }) => filter,
    WHEN: conditionOf,
    OPEN: ({ open }) => open,
    STATE: ({ state, error, pauseReason }) => [state, error ?? pauseReason].filter(Boolean).join(": "),
  });
  if (settings.json || !items.some(({ open }) => open > 0)) return;
  const open = await api.call("GET /alerts/open", { query: { limit: OPEN_SHOWN } });
  await print("");
  await printOpen(open.items, false);
  if (open.total > OPEN_SHOWN) note(`--open lists all ${counted(open.total, "open alert")}.`);
}

export function addAlert(program: Command): void {
  const sub = consoleGroup(
    program,
    "alert",
    "be told when a reading crosses a threshold, or a device falls silent",
  );
  sub(
    "set <name>",
    "add an alert, or replace its settings",
    [
      "edgeseal alert set warm --filter 'sensors/+/freezer' --field celsius --above -15 --for 10m",
      "edgeseal alert set quiet --filter 'sensors/#' --silent 5m",
    ],
    [
      setting("--filter <filter>", "the topics to watch").makeOptionMandatory(),
      setting("--field <name>", "the number to compare, such as air.celsius; a bare number is value"),
      setting("--above <number>", "raise the alert when the field is more than this").argParser(threshold),
      setting("--below <number>", "raise the alert when the field is less than this")
        .argParser(threshold)
        .conflicts("above"),
      setting("--for <time>", "only once that has lasted this long").argParser(wait(0)),
      setting("--silent <time>", "instead, raise the alert when a sender has sent nothing for this long")
        .argParser(wait(1000))
        .conflicts(["field", "above", "below", "for"]),
      jsonOption(),
    ],
  ).action(set);
  sub(
    "list",
    "list alerts, and what is open",
    ["edgeseal alert list", "edgeseal alert list --open --json"],
    [setting("--open", "list all that is raised and not yet cleared, and nothing else"), jsonOption()],
  ).action(list);
  sub("remove <name>", "remove an alert, and clear what it has open", ["edgeseal alert remove warm"]).action(
    async (name: string, settings: Settings) => {
      await connectConsole(settings).call("DELETE /alerts/:name", { name });
      note(`Removed the alert ${name}.`);
    },
  );
}
