// How a change to a client's record is told in the audit trail.
import { type AuditEntry, changesBetween } from "../../../lib/store/audit.ts";
import { clientNameProblem } from "../../../proto/ts/names.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { Attributes } from "./attributes.ts";
import { stateOf } from "./states.ts";
import { toClient } from "./view.ts";

/** Who does what to a client. */
export interface Act {
  actor: string;
  verb:
    | "add"
    | "import"
    | "undo-import"
    | "change"
    | "invite"
    | "approve"
    | "rotate"
    | "revoke"
    | "remove"
    | "expire";
}

/** The name of a quarantined record may be any text, and an entry's target is a level of its topic. */
export function asTarget(name: string): string {
  return clientNameProblem(name) ? encodeURIComponent(name) : name;
}

export function auditedAttributes(attributes: Attributes): object {
  return Object.fromEntries(attributes.map(({ name, value }) => [`attributes.${name}`, value]));
}

/** These come from what the REST API shows of a client, so no secret can be among them. */
function auditedFields(record: pb.ClientRecord | undefined): object {
  if (!record) return {};
  const { role, suite, group, access, inviteExpiresAt, expiresAt, rotatedAt, rotationPending } =
    toClient(record);
  // The state as stored, so that the entry of an expiry says what the client was until then.
  const state = stateOf({ state: record.state, expiresAtMs: 0 });
  return {
    ...{ role, suite, group, state, access, inviteExpiresAt, expiresAt, rotatedAt },
    rotationPending: rotationPending || undefined,
    ...auditedAttributes(record.attributes),
  };
}

export function auditEntry(
  { actor, verb }: Act,
  name: string,
  before: pb.ClientRecord | undefined,
  after: pb.ClientRecord | undefined,
): AuditEntry {
  // The revoked client whose name a new one takes may be another site's, and the new one's site reads this entry.
  const isNew = verb === "add" || verb === "import";
  const changes = changesBetween(auditedFields(isNew ? undefined : before), auditedFields(after));
  return { actor, action: `client.${verb}`, target: asTarget(name), changes };
}
