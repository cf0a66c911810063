// What the audit trail says of a sink. Its readers need not be admins, so it says less than the list of sinks does.
import { type Changes, changesBetween } from "../../../lib/store/audit.ts";
import type { pb } from "../../../proto/ts/server.ts";

/** A key can be in any part of a URL but these: many webhooks have theirs in the path, or as the user's name. */
function serverOf(url: string): string {
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`;
}

export function auditedSink({ type, url, filter, block, inbound }: pb.Sink): object {
  return {
    ...{ type, server: serverOf(url), filter },
    whenBehind: block ? "block" : "skip",
    inbound: inbound.length > 0 ? inbound : undefined,
  };
}

function secretsOf({ url, secret, tls }: pb.Sink): object {
  return { url, secret, "tls.ca": tls?.ca || "", "tls.cert": tls?.cert || "", "tls.key": tls?.key || "" };
}

/** Settings that may hold a secret are only named, in `replaced`. */
export function sinkChanges(before: pb.Sink | undefined, after: pb.Sink): Changes {
  const changes = changesBetween(before && auditedSink(before), auditedSink(after));
  const replaced = before ? Object.keys(changesBetween(secretsOf(before), secretsOf(after))) : [];
  return replaced.length > 0 ? { ...changes, replaced: { to: replaced } } : changes;
}
