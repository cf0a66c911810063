// Which part of the audit trail is asked for.
import constants from "../../../../proto/constants.json" with { type: "json" };
import { topicProblem } from "../../../../proto/ts/topics.ts";
import type { Rights } from "../../rights.ts";

/** The first word of an action, which is the second level of its topic. */
const KINDS = {
  "": "Any",
  client: "Clients",
  group: "Groups",
  role: "Roles",
  token: "Tokens",
  login: "Logins",
  alert: "Alerts",
  sink: "Sinks",
  consumer: "Consumers",
  page: "Device page",
  retained: "Retained messages",
  key: "Keys",
  backup: "Backups",
};

/** An empty kind or target stands for any. */
export function auditFilter(kind: string, target = ""): string {
  const levels = target ? [kind || "+", target] : kind ? [kind, "#"] : ["#"];
  return [constants.auditTopic, ...levels].join("/");
}

interface AuditView {
  /** Those that this token can ask for, with their labels. */
  kinds: [kind: string, label: string][];
  kind: string;
  filter: string;
  /** Why `filter` must not be asked for. */
  problem?: string;
}

export function auditView(rights: Rights, askedKind: string, target: string): AuditView {
  // A confined token is given only its own clients' entries.
  const kinds = Object.entries(KINDS).filter(
    ([kind]) => rights.reads(auditFilter(kind)) && (!rights.isConfined || kind === "client"),
  );
  const kind = askedKind || (kinds[0]?.[0] ?? "");
  const filter = kind || target ? auditFilter(kind, target) : (rights.auditFilters[0] ?? "");
  const unfit = [kind, target].find((level) => level && (level.includes("/") || topicProblem(level)));
  const view = { kinds, kind, filter };
  if (unfit)
    return { ...view, problem: `Nothing is named "${unfit}": give one whole name, without /, + or #.` };
  if (rights.reads(filter)) return view;
  return { ...view, problem: `This token may read only ${rights.auditFilters.join(", ")} of the trail.` };
}
