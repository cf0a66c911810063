import { reasonName } from "../../proto/ts/wire.ts";
import { EdgesealError, type ErrorCode } from "./api.ts";

const EXPLANATIONS = {
  forbidden: "this client's role does not allow it; use another topic, or widen the role",
  bad_topic: "the topic is not valid, or is too long",
  too_large: "it is over the worker's size limit; send less, or raise the limit",
  malformed: "the worker could not read it",
  expired: "its time to live ran out before it reached the worker",
  retained_full: "the worker holds as many retained messages as it may; clear some, or raise the limit",
  already_replied: "this request has been answered already",
  too_many_subscriptions: "this client has as many subscriptions as it may; remove one",
  displaced: "a newer session of this client consumes it now; subscribe again to take it back",
  unknown_client: "the system does not know this name and secret; check the gateway, or ask for a new invite",
  revoked: "this client has been revoked; ask for a new invite",
  invite_used: "this invite has been used already; ask for a new one",
  invite_expired: "this invite has expired; ask for a new one",
  secret_replaced: "this secret has been replaced; use the newer invite or credential",
  wrong_suite: "this client is registered with another cipher suite; ask for a new invite or credential",
  name_taken: "another client has this name; choose another",
  group_full: "this group has enrolled as many devices as it may; ask for a new link",
  group_closed: "this group's link has expired or been revoked; ask for a new one",
  awaiting_approval: "it has enrolled, and waits for an operator to approve it",
  busy: "the system is busy, or has no worker running",
  too_many_sessions: "this client has too many sessions at once; close a tab or a replica",
  unsupported_version: "the gateway does not speak this version of the protocol; upgrade the older side",
} satisfies Partial<Record<ErrorCode, string>>;

export function explained(code: keyof typeof EXPLANATIONS, subject: string): EdgesealError {
  return new EdgesealError(code, `${subject}: ${EXPLANATIONS[code]}`);
}

/** The error for a `Reason` from the wire. One that has no code of its own gets `otherwise`. */
export function reasonError(
  reason: number,
  subject: string,
  otherwise: ErrorCode = "refused",
): EdgesealError {
  const name = reasonName(reason);
  if (name in EXPLANATIONS) return explained(name as keyof typeof EXPLANATIONS, subject);
  return new EdgesealError(otherwise, `${subject}: ${name.replaceAll("_", " ")}`);
}

export function describe(cause: unknown): string {
  return cause instanceof Error ? cause.message || cause.name : String(cause);
}

export function storageError(what: string, cause: unknown): EdgesealError {
  return new EdgesealError("storage", `${what}: ${describe(cause)}`, { cause });
}

export function cipherError(suite: string, cause: unknown): EdgesealError {
  const remedy = "keep the SDK's files together, and let a page's CSP allow them and 'wasm-unsafe-eval'";
  return new EdgesealError("no_cipher", `cannot load ${suite} (${describe(cause)}); ${remedy}`, { cause });
}

export function checkArgument(valid: boolean, problem: string): asserts valid {
  if (!valid) throw new EdgesealError("bad_argument", problem);
}

/** An absent option passes. Infinity means no limit. */
export function checkPositive(name: string, value: number | undefined): void {
  if (value !== undefined)
    checkArgument(typeof value === "number" && value > 0, `${name} must be a number above 0`);
}
