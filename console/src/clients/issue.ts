// What goes into a client's record when it is given a secret, and how the record is shown.
import { randomBytes } from "node:crypto";
import constants from "../../../proto/constants.json" with { type: "json" };
import { formatCredential, formatInvite } from "../../../proto/ts/access.ts";
import { pb } from "../../../proto/ts/server.ts";
import { DEFAULT_SUITE, suiteById, suiteByName, suites } from "../../../proto/ts/suites.ts";
import type { Client, ClientDefaults, Grant, NewClient, Token } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { requireRole } from "../auth/rights.ts";
import { checkName, invalid, quote, Refusal } from "../problem.ts";
import { ACTIVE, buryingSecret, INVITED, newClientId, REVOKED } from "./records.ts";

const INVITE_TTL_MS = 7 * 86_400_000;
const MOST_ATTRIBUTES = 32;

export const STATES = { invited: INVITED, active: ACTIVE, revoked: REVOKED } as const;

export interface Addresses {
  gateway: string;
  devicePage: string;
}

export function checkRole(role: string, roleNames: string[], token: Token): string {
  requireRole(token, role);
  if (roleNames.includes(role)) return role;
  throw invalid(`there is no role named ${quote(role)}; the roles are ${roleNames.join(", ")}`);
}

function checkSuite({ suite: name = DEFAULT_SUITE, allowResearchSuite }: ClientDefaults): number {
  const suite = suiteByName(name);
  if (!suite) {
    throw invalid(
      `there is no suite named ${quote(name)}; the suites are ${suites.map((s) => s.name).join(", ")}`,
    );
  }
  if (suite.standing !== "research" || allowResearchSuite) return suite.id;
  throw new Refusal(
    400,
    "research_suite",
    `${name} is a research suite, for comparing ciphers and not for protecting data; choose another, or allow it with --allow-research-suite ("allowResearchSuite" in the REST API)`,
  );
}

export function checkAttributes(attributes: Record<string, string>): pb.Header.$Properties[] {
  const entries = Object.entries(attributes);
  if (entries.length > MOST_ATTRIBUTES)
    throw invalid(`a client may have up to ${MOST_ATTRIBUTES} attributes`);
  return entries.map(([name, value]) => {
    if (name === "client")
      throw invalid('an attribute cannot be called "client": roles use {client} for the name');
    checkName("an attribute's name", name);
    checkName(`the value of ${name}`, value);
    return { name, value };
  });
}

/** The fields that end a client's present secret, if any, and give it a new one. */
export function newSecret(
  record: pb.ClientRecord | undefined,
  { access, inviteTtlMs = INVITE_TTL_MS }: ClientDefaults,
): pb.ClientRecord.$Properties {
  const fixedSecret = access === "credential";
  return {
    // State hangs on the id, and a name that comes back from revocation inherits none.
    id: record && record.state !== REVOKED ? record.id : newClientId(),
    state: fixedSecret ? ACTIVE : INVITED,
    secret: randomBytes(constants.secretBytes),
    fixedSecret,
    inviteExpiresAtMs: fixedSecret ? 0 : Date.now() + inviteTtlMs,
    rotationRequested: false,
    deadSecrets: buryingSecret(record, pb.Reason.REASON_SECRET_REPLACED),
  };
}

/** Checks a new client. `present` is the record that has its name, which only a revoked one gives up. */
export function newClient(
  wanted: NewClient,
  present: pb.ClientRecord | undefined,
  roleNames: string[],
  token: Token,
): pb.ClientRecord.$Properties {
  const { name, role = "device", attributes = {} } = wanted;
  checkName("a client's name", name);
  const fields = {
    role: checkRole(role, roleNames, token),
    suite: checkSuite(wanted),
    attributes: checkAttributes(attributes),
  };
  if (present && present.state !== REVOKED) {
    throw new Refusal(
      409,
      "exists",
      `a client named ${quote(name)} exists; invite it again, or choose another name`,
    );
  }
  if (present) requireRole(token, present.role);
  return { name, ...fields, ...newSecret(present, wanted), createdAtMs: Date.now(), rotatedAtMs: 0 };
}

export function toClient(record: pb.ClientRecord, presence?: pb.Presence): Client {
  const own = presence && Buffer.compare(presence.clientId, record.id) === 0 ? presence : undefined;
  const online = (own?.online ?? false) && record.state === ACTIVE;
  return {
    name: record.name,
    role: record.role,
    suite: suiteById(record.suite)?.name ?? String(record.suite),
    state: record.state === INVITED ? "invited" : record.state === ACTIVE ? "active" : "revoked",
    access: record.fixedSecret ? "credential" : "invite",
    attributes: Object.fromEntries(record.attributes.map(({ name, value }) => [name, value])),
    online,
    lastSeenAt: own && isoTime(online ? Date.now() : own.sinceMs),
    createdAt: isoTime(record.createdAtMs),
    rotatedAt: record.rotatedAtMs ? isoTime(record.rotatedAtMs) : undefined,
    rotationPending: record.rotationRequested,
    inviteExpiresAt: record.state === INVITED ? isoTime(record.inviteExpiresAtMs) : undefined,
  };
}

export function toGrant(record: pb.ClientRecord, { gateway, devicePage }: Addresses): Grant {
  const client = toClient(record);
  const access = { gateway, name: client.name, suite: client.suite, secret: record.secret };
  return record.fixedSecret
    ? { client, credential: formatCredential(access) }
    : { client, invite: formatInvite(devicePage, access) };
}
