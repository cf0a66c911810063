// How the REST API shows a client's record.
import { formatCredential, formatInvite } from "../../../proto/ts/access.ts";
import type { pb } from "../../../proto/ts/server.ts";
import { suiteById } from "../../../proto/ts/suites.ts";
import type { Client, Grant } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { versionOf } from "../versions.ts";
import { toObject } from "./attributes.ts";
import { REVOKED, stateOf } from "./states.ts";

export interface Addresses {
  gateway: string;
  devicePage: string;
}

/** Enrolling and taking a new secret rewrite the record too, so the record's own counter would not do. */
export function clientVersion({ id, role, attributes, state, fixedSecret }: pb.ClientRecord): string {
  const pairs = attributes.map(({ name, value }) => `${name}=${value}`).sort();
  return versionOf([Buffer.from(id).toString("hex"), role, pairs, state === REVOKED, fixedSecret]);
}

export function suiteName(id: number): string {
  return suiteById(id)?.name ?? String(id);
}

export function toClient(record: pb.ClientRecord, presence?: pb.Presence): Client {
  const state = stateOf(record);
  const own = presence && Buffer.compare(presence.clientId, record.id) === 0 ? presence : undefined;
  const online = (own?.online ?? false) && state === "active";
  return {
    name: record.name,
    role: record.role,
    suite: suiteName(record.suite),
    state,
    access: record.fixedSecret ? "credential" : "invite",
    attributes: toObject(record.attributes),
    group: record.group || undefined,
    online,
    lastSeenAt: own && isoTime(online ? Date.now() : own.sinceMs),
    createdAt: isoTime(record.createdAtMs),
    rotatedAt: record.rotatedAtMs ? isoTime(record.rotatedAtMs) : undefined,
    rotationPending: record.rotationRequested,
    inviteExpiresAt: state === "invited" ? isoTime(record.inviteExpiresAtMs) : undefined,
    expiresAt: record.expiresAtMs ? isoTime(record.expiresAtMs) : undefined,
    version: clientVersion(record),
  };
}

export function toGrant(record: pb.ClientRecord, { gateway, devicePage }: Addresses): Grant {
  const client = toClient(record);
  const access = { gateway, name: client.name, suite: client.suite, secret: record.secret };
  return record.fixedSecret
    ? { client, credential: formatCredential(access) }
    : { client, invite: formatInvite(devicePage, access) };
}
