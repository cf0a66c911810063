import type { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";
import type { Scope, Token } from "../../api/index.ts";
import { checkFilter, forbidden, quote } from "../problem.ts";

export function isAdmin(token: Token): boolean {
  return token.scopes.includes("admin");
}

export function mayManage(token: Token, role: string): boolean {
  return isAdmin(token) || token.roles.includes(role);
}

/** Whether a client with these attributes is one that the token's `where` leaves it. */
export function isWithin({ where = {} }: Token, attributes: readonly pb.Header.$Properties[]): boolean {
  return Object.entries(where).every(([name, value]) =>
    attributes.some((attribute) => attribute.name === name && attribute.value === value),
  );
}

export function requireScope(token: Token, scope: Scope): void {
  if (isAdmin(token) || token.scopes.includes(scope)) return;
  throw forbidden(`the token ${quote(token.name)} lacks the scope "${scope}"`);
}

/** Without this, a token that adds clients could add one that reads everything. */
export function requireRole(token: Token, role: string): void {
  if (mayManage(token, role)) return;
  throw forbidden(`the token ${quote(token.name)} manages only clients of: ${token.roles.join(", ")}`);
}

export function requireTopics(token: Token, action: "read" | "publish", filter: string): void {
  checkFilter(filter);
  if (isAdmin(token) || token[action].some((granted) => covers(granted, filter))) return;
  throw forbidden(
    `the token ${quote(token.name)} may not ${action} ${quote(filter)}, only: ${token[action].join(", ")}`,
  );
}
