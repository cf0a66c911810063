// Each site has consumers' names of its own, so that a name being taken tells it nothing about another site.
// They are stored as NAME~SITE, which is also what an admin sees. No name can hold a tilde.
import { createHash } from "node:crypto";
import type { Token } from "../../api/index.ts";
import { isConfined } from "../auth/rights.ts";

const SITE_CHARACTERS = 12;

function suffixOf({ where = {} }: Token): string {
  if (!isConfined({ where })) return "";
  const conditions = Object.entries(where).sort(([a], [b]) => (a < b ? -1 : 1));
  return `~${createHash("sha256").update(JSON.stringify(conditions)).digest("hex").slice(0, SITE_CHARACTERS)}`;
}

export function fieldOf(token: Token, name: string): string {
  return name + suffixOf(token);
}

/** What this token calls a stored consumer. Gives `undefined` if it is not of the token's site. */
export function nameOf(token: Token, field: string): string | undefined {
  const suffix = suffixOf(token);
  return field.endsWith(suffix) ? field.slice(0, field.length - suffix.length) : undefined;
}
