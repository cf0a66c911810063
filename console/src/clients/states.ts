import { pb } from "../../../proto/ts/server.ts";
import type { Client } from "../../api/index.ts";

export const {
  CLIENT_STATE_INVITED: INVITED,
  CLIENT_STATE_PENDING: PENDING,
  CLIENT_STATE_ACTIVE: ACTIVE,
  CLIENT_STATE_REVOKED: REVOKED,
} = pb.ClientState;

/** A record, or the directory's entry for it. */
export type Standing = Pick<pb.ClientRecord, "state" | "expiresAtMs">;

export function hasExpired({ expiresAtMs }: Standing): boolean {
  return expiresAtMs > 0 && expiresAtMs <= Date.now();
}

/** A client counts as revoked from the moment that its time is up, though its record stays until the next sweep. */
export function stateOf(client: Standing): Client["state"] {
  if (hasExpired(client)) return "revoked";
  if (client.state === PENDING) return "pending";
  return client.state === INVITED ? "invited" : client.state === ACTIVE ? "active" : "revoked";
}

export function isRevoked(client: Standing): boolean {
  return stateOf(client) === "revoked";
}
