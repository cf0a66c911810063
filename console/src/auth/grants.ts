// Checks what a new token is limited to, and fills in the usual limits.
import type { NewToken, Scope, Token } from "../../api/index.ts";
import { checkAttributes, toObject } from "../clients/attributes.ts";
import { checkFilter, checkName, invalid, quote } from "../problem.ts";
import { isUnderAudit } from "./rights.ts";

export const EVERY_TOPIC = { publish: ["#"], read: ["#", "$events/#", "$alerts/#"] };

export type Grants = Required<Pick<Token, "roles" | "publish" | "read" | "where">>;

function checkWhere({ scopes, where = {} }: NewToken): Grants["where"] {
  const conditions = Object.entries(where);
  if (conditions.length === 0) return {};
  if (scopes.includes("admin"))
    throw invalid('an admin token cannot be limited by "where"; give it narrower scopes');
  if (scopes.includes("stats"))
    throw invalid(
      'a token with "where" cannot have the scope "stats", whose figures are the whole system\'s; "clients:read" gives it counts of its own clients',
    );
  const blank = conditions.find(([, value]) => value.trim() === "");
  if (blank) throw invalid(`"where" gives no value for ${quote(blank[0])}`);
  return toObject(checkAttributes(where));
}

export function grantsOf(wanted: NewToken): Grants {
  const { scopes } = wanted;
  const isAdmin = scopes.includes("admin");
  const limit = (field: "roles" | "publish" | "read", takenBy: Scope[], usual: string[]): string[] => {
    const given = wanted[field] ?? [];
    const applies = takenBy.some((scope) => scopes.includes(scope));
    if (given.length === 0) return isAdmin || applies ? (wanted[field] ?? usual) : [];
    if (isAdmin) throw invalid(`an admin token cannot be limited by "${field}"; give it narrower scopes`);
    if (!applies) throw invalid(`"${field}" needs the scope ${takenBy.map(quote).join(" or ")}`);
    return given;
  };
  const { read = [] } = wanted;
  const narrowsAudit = !isAdmin && scopes.includes("audit") && read.length > 0 && read.every(isUnderAudit);
  const grants = {
    roles: limit(
      "roles",
      ["clients", "clients:read"],
      !isAdmin && scopes.includes("clients") ? ["device"] : [],
    ),
    publish: limit("publish", ["publish"], EVERY_TOPIC.publish),
    read: narrowsAudit ? read : limit("read", ["read"], EVERY_TOPIC.read),
    where: checkWhere(wanted),
  };
  for (const role of grants.roles) checkName("a role's name", role);
  for (const filter of [...grants.publish, ...grants.read]) checkFilter(filter);
  return grants;
}
