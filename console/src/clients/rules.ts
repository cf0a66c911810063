import { keys } from "../../../proto/ts/redis.ts";
import type { Token } from "../../api/index.ts";
import { isConfined, mayManage, requireRole } from "../auth/rights.ts";
import { invalid, quote } from "../problem.ts";
import { quarantinedRefusal } from "../store/quarantined.ts";
import type { Attributes } from "./attributes.ts";
import { requireNoWiderReach, requireWithin } from "./confinement.ts";
import { type RoleTemplates, unfitProblem } from "./placeholders.ts";

/** The part of a record, or of the directory's entry, that the rules are about. */
export interface Assignment {
  role: string;
  attributes: Attributes;
}

/** Which roles and attributes one token may give to clients, by the roles as they were when its request began. */
export class Rules {
  constructor(
    readonly token: Token,
    /** A quarantined role is here too, with no templates. */
    private readonly roles: ReadonlyMap<string, RoleTemplates | undefined>,
  ) {}

  checkRole(role: string): string {
    requireRole(this.token, role);
    if (this.roles.has(role)) return role;
    const known = [...this.roles.keys()].filter((name) => mayManage(this.token, name));
    const hint = known.length > 0 ? `the roles are ${known.join(", ")}` : "ask an admin to add it";
    throw invalid(`there is no role named ${quote(role)}; ${hint}`);
  }

  /** The values that the role puts into topics must be fit for them. */
  checkFit({ role, attributes }: Assignment): void {
    const templates = this.roles.get(role);
    const problem = templates && unfitProblem(role, templates, attributes);
    if (problem) throw invalid(problem);
  }

  /** `before` is `undefined` for a new client. */
  checkConfinement(before: Assignment | undefined, { role, attributes }: Assignment): void {
    if (!isConfined(this.token)) return;
    requireWithin(this.token, attributes);
    const templates = this.roles.get(this.checkRole(role));
    if (!templates) throw quarantinedRefusal({ key: keys.roles, field: role });
    const earlier = before && this.roles.get(before.role);
    requireNoWiderReach(this.token, earlier && { role: earlier, attributes: before.attributes }, {
      role: templates,
      attributes,
    });
  }
}
