import constants from "../../../proto/constants.json" with { type: "json" };
import type { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";
import type { Scope, Token } from "../../api/index.ts";
import { checkFilter, forbidden, quote } from "../problem.ts";

export function isAdmin(token: Token): boolean {
  return token.scopes.includes("admin");
}

export function hasScope(token: Token, scope: Scope): boolean {
  const implied = scope === "clients:read" && token.scopes.includes("clients");
  return isAdmin(token) || implied || token.scopes.includes(scope);
}

/** Whether the token reaches this role's clients. Its scopes say whether it may change them, or only look. */
export function mayManage(token: Token, role: string): boolean {
  if (isAdmin(token) || token.roles.includes(role)) return true;
  return token.roles.length === 0 && hasScope(token, "clients:read") && !hasScope(token, "clients");
}

export function isConfined({ where = {} }: Pick<Token, "where">): boolean {
  return Object.keys(where).length > 0;
}

/** Whether a client with these attributes is one that the token's `where` leaves it. */
export function isWithin(
  { where = {} }: Pick<Token, "where">,
  attributes: readonly pb.Header.$Properties[],
): boolean {
  return Object.entries(where).every(([name, value]) =>
    attributes.some((attribute) => attribute.name === name && attribute.value === value),
  );
}

export function requireScope(token: Token, scope: Scope): void {
  if (hasScope(token, scope)) return;
  throw forbidden(`the token ${quote(token.name)} lacks the scope "${scope}"`);
}

export function requireUnconfined(token: Token, route: string): void {
  if (isConfined(token))
    throw forbidden(
      `the token ${quote(token.name)} is confined by "where", and ${route} takes no such token`,
    );
}

/** Without this, a token that adds clients could add one that reads everything. */
export function requireRole(token: Token, role: string): void {
  if (mayManage(token, role)) return;
  throw forbidden(`the token ${quote(token.name)} manages only clients of: ${token.roles.join(", ")}`);
}

export function isUnderAudit(filter: string): boolean {
  return filter.split("/", 1)[0] === constants.auditTopic;
}

/** The scope opens the whole trail, unless the token's `read` names parts of it. A filter alone opens nothing. */
function auditFilters(token: Token): string[] {
  const named = token.read.filter(isUnderAudit);
  return named.length > 0 ? named : [`${constants.auditTopic}/#`];
}

export function requireTopics(token: Token, action: "read" | "publish", filter: string): void {
  checkFilter(filter);
  const readsAudit = action === "read" && isUnderAudit(filter);
  requireScope(token, readsAudit ? "audit" : action);
  const granted = readsAudit ? auditFilters(token) : token[action];
  if (isAdmin(token) || granted.some((each) => covers(each, filter))) return;
  throw forbidden(
    `the token ${quote(token.name)} may not ${action} ${quote(filter)}, only: ${granted.join(", ")}`,
  );
}
