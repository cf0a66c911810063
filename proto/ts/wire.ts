import { edgeseal } from "#generated/wire.js";

/** The messages of wire.proto alone: all that a client needs. */
export import wire = edgeseal.v1;

export type ReasonName = keyof typeof wire.Reason extends `REASON_${infer Name}` ? Lowercase<Name> : never;

/** A reason from a newer worker reads as "unspecified". */
export function reasonName(reason: number): ReasonName {
  return (wire.Reason[reason] ?? "REASON_UNSPECIFIED").slice("REASON_".length).toLowerCase() as ReasonName;
}
