import { createHash } from "node:crypto";
import table from "../redis/keys.json" with { type: "json" };

export { gatewayAcl, scripts } from "#generated/redis.ts";

/** A row of keys.json. */
export interface KeySpec {
  /** A `%` stands for a partition, or for whatever else there is one such key of. */
  name: string;
  /** As Redis's TYPE command gives it. */
  type: string;
  /** Whether each value is sealed under the master key, for its field or its entry's id. */
  sealed: boolean;
  /** The fields of a sealed hash that are not sealed. */
  plainFields?: string[];
  backedUp: boolean;
}

/** Every key that a system keeps in Redis. */
export const keyTable: KeySpec[] = [...Object.values(table.keys), ...Object.values(table.consoleKeys)];

function namesOf<Id extends string>(specs: Record<Id, KeySpec>): Record<Id, string> {
  const names = Object.entries<KeySpec>(specs).map(([id, { name }]) => [id, name]);
  return Object.fromEntries(names);
}

/** The names that the worker shares with the other services, channels included. */
export const keys = { ...namesOf(table.keys), ...table.channels, entryField: table.entryField };
export const consoleKeys = namesOf(table.consoleKeys);

/** Fills the `%` of a name from keys.json with a partition or a gateway's id. */
export function keyOf(template: string, owner: number | string): string {
  return template.replace("%", String(owner));
}

/** A partition's keys have its number as their hash tag. */
export function isPerPartition({ name }: KeySpec): boolean {
  return name.includes("{%}");
}

const patterns = keyTable.map((spec) => {
  const owner = isPerPartition(spec) ? "\\d+" : "[^:]+";
  return { spec, pattern: new RegExp(`^${keyOf(spec.name.replace(/[{}]/g, "\\$&"), owner)}$`) };
});

/** The row for a key as it is named in Redis. */
export function specOf(key: string): KeySpec | undefined {
  return patterns.find(({ pattern }) => pattern.test(key))?.spec;
}

export function partitionOf(name: string | Uint8Array, partitions: number): number {
  return createHash("sha256").update(name).digest().readUInt32LE(0) % partitions;
}
