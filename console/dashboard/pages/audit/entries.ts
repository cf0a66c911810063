// Audit entries as the log holds them, turned into words.
import type { AuditEntry } from "../../../../lib/store/audit.ts";
import constants from "../../../../proto/constants.json" with { type: "json" };
import type { Message } from "../../../api/index.ts";
import { type Difference, differencesBetween } from "../../differences.ts";

const DONE = new Map([
  ["add", "Added"],
  ["import", "Imported"],
  ["set", "Set"],
  ["change", "Changed"],
  ["remove", "Removed"],
  ["revoke", "Revoked"],
  ["invite", "Invited"],
  ["approve", "Approved"],
  ["rotate", "Rotated"],
  ["restore", "Restored"],
]);

/** Those that a verb and a kind do not tell well. */
const ACTIONS = new Map([
  ["client.rotate", "Rotated secret"],
  ["client.erase", "Erased history"],
  ["client.enrol", "Enrolled"],
  ["client.expire", "Removed expired client"],
  ["client.undo-import", "Undid import"],
  ["key.rotate", "Rotated master key"],
  ["key.retire", "Retired old master key"],
  ["login.accept", "Logged in"],
  ["login.refuse", "Failed to log in"],
  ["page.set", "Set device page"],
  ["page.remove", "Reset device page"],
  ["sink.resend", "Resent dead letters"],
  ["sink.drop", "Dropped dead letters"],
  ["retained.clear", "Cleared retained"],
]);

const ACTORS = new Map([
  [constants.consoleClient, "the console"],
  [constants.workerClient, "a worker"],
  ["$operator", "the key's holder"],
  ["$stranger", "a stranger"],
]);

const GROUP_ACTOR = "$group:";

export interface Entry {
  id: string;
  time: string;
  /** A token's or a client's name, or words for one who acts without a token. */
  actor: string;
  isNamed: boolean;
  address?: string;
  /** As recorded, such as `client.revoke`. */
  action: string;
  kind: string;
  deed: string;
  target: string;
  differences: Difference[];
}

/** An action that this dashboard does not know, from a newer console, is shown as it was recorded. */
export function entryOf({ id, time, text = "{}" }: Message): Entry {
  const { actor, action, target, address, changes = {} } = JSON.parse(text) as AuditEntry;
  const [kind = "", verb = ""] = action.split(".");
  const words = actor.startsWith(GROUP_ACTOR)
    ? `the link of ${actor.slice(GROUP_ACTOR.length)}`
    : ACTORS.get(actor);
  const side = (name: "from" | "to") =>
    Object.fromEntries(Object.entries(changes).map(([field, change]) => [field, change[name]]));
  return {
    ...{ id, time, address, action, kind, target },
    actor: words ?? actor,
    isNamed: words === undefined,
    deed: ACTIONS.get(action) ?? (DONE.has(verb) ? `${DONE.get(verb)} ${kind}` : action),
    differences: differencesBetween(side("from"), side("to")),
  };
}
