// How the console speaks of a stored value that does not open.
import type { Quarantine, QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { consoleKeys, keys, specOf } from "../../../proto/ts/redis.ts";
import { quote, Refusal } from "../problem.ts";

/** What the operator can list, and remove, by name. */
const NAMED_KINDS: Record<string, string> = {
  [keys.clients]: "client",
  [keys.roles]: "role",
  [keys.groups]: "group",
  [keys.pages]: "page setting",
  [consoleKeys.tokens]: "token",
  [consoleKeys.sinks]: "sink",
  [consoleKeys.alerts]: "alert",
  [consoleKeys.consumers]: "consumer",
};

function kindOf(key: string): string | undefined {
  return NAMED_KINDS[specOf(key)?.name ?? ""];
}

export function quarantinedRefusal({ key, field }: Pick<QuarantinedValue, "key" | "field">): Refusal {
  const kind = kindOf(key);
  const detail = kind
    ? `the ${kind} ${quote(field)} is quarantined: its record in ${key} does not open; put the record back, or have an admin remove the ${kind}`
    : `the value of ${quote(field)} in ${key} is quarantined: it does not open; put it back, or delete that field`;
  return new Refusal(409, "quarantined", detail);
}

/** Those that have no name of the operator's are counted as "other value". */
export function countByKind(quarantine: Quarantine): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of quarantine.keys()) {
    const kind = kindOf(key) ?? "other value";
    counts.set(kind, (counts.get(kind) ?? 0) + quarantine.fieldsOf(key).length);
  }
  return counts;
}

/** A list of the REST API has `quarantined` only when something is. */
export function unlessEmpty(names: string[]): string[] | undefined {
  return names.length > 0 ? names : undefined;
}
