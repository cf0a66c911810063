import { createHash } from "node:crypto";
import keys from "../redis/keys.json" with { type: "json" };

export { gatewayAcl, scripts } from "#generated/redis.ts";
export { keys };

/** Fills the `%` of a name from keys.json with a partition or a gateway's id. */
export function keyOf(template: string, owner: number | string): string {
  return template.replace("%", String(owner));
}

export function partitionOf(name: string | Uint8Array, partitions: number): number {
  return createHash("sha256").update(name).digest().readUInt32LE(0) % partitions;
}
