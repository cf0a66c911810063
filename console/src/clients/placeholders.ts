// Where a role puts a client's attributes into topics, and which values may go there.
import type { RoleFilters } from "../../api/index.ts";
import { checkFilter, invalid, quote } from "../problem.ts";
import { type Attributes, checkAttributeName } from "./attributes.ts";

/** One of a role's filters, with the names of the attributes that fill it. */
export interface Template {
  action: keyof RoleFilters;
  filter: string;
  attributes: string[];
}

export interface RoleTemplates {
  /** Only the filters that an attribute fills. */
  templates: Template[];
  /** Every attribute that one of those names. */
  inTopics: ReadonlySet<string>;
}

/** The attribute that a level such as `{site}` stands for. */
export function attributeIn(level: string): string | undefined {
  return level === "{client}" ? undefined : /^\{([^{}]+)\}$/.exec(level)?.[1];
}

/** Gives the filter with its placeholders in the Unicode form that attributes' names have. */
export function checkRoleFilter(filter: string): string {
  checkFilter(filter);
  const checkLevel = (level: string): string => {
    if (level === "{client}" || !/[{}]/.test(level)) return level;
    const name = attributeIn(level);
    if (name === undefined)
      throw invalid(`in ${quote(filter)}, a placeholder such as {client} must be a whole level`);
    return `{${checkAttributeName(name)}}`;
  };
  return filter.split("/").map(checkLevel).join("/");
}

export function templatesOf(role: RoleFilters): RoleTemplates {
  const templates = (["publish", "subscribe"] as const)
    .flatMap((action) =>
      role[action].map((filter) => ({
        action,
        filter,
        attributes: filter.split("/").flatMap((level) => attributeIn(level) ?? []),
      })),
    )
    .filter(({ attributes }) => attributes.length > 0);
  return { templates, inTopics: new Set(templates.flatMap(({ attributes }) => attributes)) };
}

function levelProblem(value: string): string | undefined {
  if (value === "") return "it is empty";
  if (value === "all") return '"all" is reserved for broadcasts';
  if (value.startsWith("$")) return "topics under $ are the system's";
  return /[/+#]/.test(value) ? "a level of a topic cannot hold /, + or #" : undefined;
}

/** Says which of the attributes the role cannot put into a topic, or nothing if all are fit. */
export function unfitProblem(
  role: string,
  { inTopics }: RoleTemplates,
  attributes: Attributes,
): string | undefined {
  for (const { name, value } of attributes) {
    const problem = inTopics.has(name ?? "") && levelProblem(value ?? "");
    if (problem)
      return `${quote(value ?? "")} cannot be the value of ${name}, which the role ${quote(role)} puts into a topic: ${problem}`;
  }
  return undefined;
}
