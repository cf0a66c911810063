// What the dashboard offers to a token. Every page, link and button asks here, so that none leads to a refusal.
// This guards nothing: the console checks each request itself, in src/auth/rights.ts, and a test compares the two.
import constants from "../../proto/constants.json" with { type: "json" };
import { covers } from "../../proto/ts/topics.ts";
import type { Scope, Token } from "../api/index.ts";

export const BROADCAST_TOPIC = "commands/all/notice";

const isUnderAudit = (filter: string): boolean => filter.split("/")[0] === constants.auditTopic;

export class Rights {
  constructor(private readonly token: Token) {}

  /** The attributes that its clients must have. None, unless it is confined. */
  get where(): [name: string, value: string][] {
    return Object.entries(this.token.where ?? {});
  }

  get isConfined(): boolean {
    return this.where.length > 0;
  }

  /** If not, a name that it meets in a message may be of a client that it cannot open. */
  get seesEveryClient(): boolean {
    const everyRole = !this.has("clients") && this.token.roles.length === 0;
    return this.has("admin") || (this.has("clients:read") && everyRole && !this.isConfined);
  }

  /** Whether it may read any alert's messages, without which the list of open ones is always empty. */
  get seesAlerts(): boolean {
    return (
      this.has("admin") || this.token.read.some((filter) => filter.split("/")[0] === constants.alertsTopic)
    );
  }

  /** The filters of the messages that it may read. */
  get messageFilters(): string[] {
    return this.token.read.filter((filter) => !isUnderAudit(filter));
  }

  /** The scope `audit` opens the whole trail, unless the token's `read` names parts of it. */
  get auditFilters(): string[] {
    const named = this.token.read.filter(isUnderAudit);
    return named.length > 0 ? named : [`${constants.auditTopic}/#`];
  }

  /** Whether it holds the scope, or one that includes it, and has any topic to use it on. */
  has(scope: Scope): boolean {
    const { scopes, publish } = this.token;
    if (scopes.includes("admin")) return true;
    if (scope === "clients:read" && scopes.includes("clients")) return true;
    if (scope === "read" && this.messageFilters.length === 0) return false;
    if (scope === "publish" && publish.length === 0) return false;
    return scopes.includes(scope);
  }

  reads(filter: string): boolean {
    if (this.has("admin")) return true;
    const [scope, granted] = isUnderAudit(filter)
      ? (["audit", this.auditFilters] as const)
      : (["read", this.messageFilters] as const);
    return this.has(scope) && granted.some((each) => covers(each, filter));
  }

  /** A confined token addresses one client at a time. Only the console knows whether that client is its own. */
  publishes(topic: string): boolean {
    if (this.has("admin")) return true;
    if (this.isConfined && !/^(commands|sensors)\/(?!all(\/|$))/.test(topic)) return false;
    return this.has("publish") && this.token.publish.some((each) => covers(each, topic));
  }
}
