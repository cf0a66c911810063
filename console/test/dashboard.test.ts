// The dashboard's logic that needs no browser.
import { describe, expect, test } from "vitest";
import type { Message, NewToken, Scope, Token } from "../api/index.ts";
import { differencesBetween } from "../dashboard/differences.ts";
import { dateTime } from "../dashboard/format.ts";
import { entryOf } from "../dashboard/pages/audit/entries.ts";
import { auditView } from "../dashboard/pages/audit/filter.ts";
import { attributesFrom } from "../dashboard/pages/clients/attribute-rows.ts";
import { BROADCAST_TOPIC, Rights } from "../dashboard/rights.ts";
import { grantsOf } from "../src/auth/grants.ts";
import { hasScope, requireTopics } from "../src/auth/rights.ts";

const LEEDS = { site: "leeds" };

function tokenOf(scopes: Scope[], limits: Partial<NewToken> = {}): Token {
  return { name: "hers", scopes, ...grantsOf({ name: "hers", scopes, ...limits }) };
}
const rightsOf = (...wanted: Parameters<typeof tokenOf>) => new Rights(tokenOf(...wanted));

function consoleAllows(token: Token, action: "read" | "publish", filter: string): boolean {
  try {
    requireTopics(token, action, filter);
    return true;
  } catch {
    return false;
  }
}

describe("what a token is offered", () => {
  const SCOPES: Scope[] = ["admin", "clients", "clients:read", "publish", "read", "audit", "stats"];
  const FILTERS = [
    "#",
    "sensors/a/#",
    "$events/#",
    "$audit/#",
    "$audit/client/a",
    "$audit/+/a",
    "+/client/a",
  ];
  const mixes = Array.from({ length: 2 ** SCOPES.length - 1 }, (_, index) =>
    SCOPES.filter((_, bit) => ((index + 1) >> bit) & 1),
  );

  test("is what the console allows, for every mix of scopes", () => {
    const tokens = mixes.flatMap((scopes) => {
      const reads = scopes.includes("read") && !scopes.includes("admin");
      const narrower = reads ? [["sensors/#"], ["$audit/client/#", "#"]] : [];
      return [tokenOf(scopes), ...narrower.map((read) => tokenOf(scopes, { read }))];
    });
    for (const token of tokens) {
      const [rights, label] = [new Rights(token), JSON.stringify(token)];
      expect(
        SCOPES.filter((scope) => rights.has(scope)),
        label,
      ).toEqual(SCOPES.filter((scope) => hasScope(token, scope)));
      expect(
        FILTERS.filter((filter) => rights.reads(filter)),
        label,
      ).toEqual(FILTERS.filter((filter) => consoleAllows(token, "read", filter)));
      expect(rights.publishes(BROADCAST_TOPIC), label).toBe(consoleAllows(token, "publish", BROADCAST_TOPIC));
    }
  });

  test("leaves out a scope that has no topic to be used on", () => {
    expect(rightsOf(["read", "audit"], { read: ["$audit/#"] }).has("read")).toBe(false);
    expect(rightsOf(["publish"], { publish: [] }).has("publish")).toBe(false);
  });

  test("has commands for a confined token's clients, and no broadcast", () => {
    const rights = rightsOf(["publish"], { where: LEEDS });
    const topics = [BROADCAST_TOPIC, "commands/allotment/notice", "alarms/fire"];
    expect(topics.filter((topic) => rights.publishes(topic))).toEqual(["commands/allotment/notice"]);
  });

  test("links a sender to its page only if every client's page opens", () => {
    const tokens = [
      rightsOf(["admin"]),
      rightsOf(["clients:read"]),
      rightsOf(["clients:read"], { roles: ["device"] }),
      rightsOf(["clients:read"], { where: LEEDS }),
      rightsOf(["clients"]),
    ];
    expect(tokens.map(({ seesEveryClient }) => seesEveryClient)).toEqual([true, true, false, false, false]);
  });
});

describe("the audit page's filter", () => {
  test.each([
    ["", "", "$audit/#"],
    ["token", "", "$audit/token/#"],
    ["", "AA:BB", "$audit/+/AA:BB"],
    ["login", "$stranger", "$audit/login/$stranger"],
  ])("for the kind %j and the target %j is %s", (kind, target, filter) => {
    const view = auditView(rightsOf(["audit"]), kind, target);
    expect([view.filter, view.problem]).toEqual([filter, undefined]);
  });

  test.each(["a/b", "#", "a+", "\n"])("refuses the target %j", (target) => {
    expect(auditView(rightsOf(["audit"]), "", target).problem).toContain("Nothing is named");
  });

  test("begins with what a narrow token may read", () => {
    const reading = (read: string[]) => rightsOf(["audit", "read"], { read });
    const two = reading(["$audit/role/#", "$audit/sink/#"]);
    expect(auditView(two, "", "")).toEqual({
      kinds: [
        ["role", "Roles"],
        ["sink", "Sinks"],
      ],
      kind: "role",
      filter: "$audit/role/#",
    });
    expect(auditView(two, "token", "").problem).toContain("may read only $audit/role/#, $audit/sink/#");
    expect(auditView(reading(["$audit/client/a"]), "", "")).toEqual({
      kinds: [],
      kind: "",
      filter: "$audit/client/a",
    });
    expect(auditView(rightsOf(["audit"], { where: LEEDS }), "", "").filter).toBe("$audit/client/#");
  });
});

describe("an audit entry in words", () => {
  const told = (entry: object) => entryOf({ text: JSON.stringify(entry) } as Message);

  test("gives each change its field, and leaves an attribute's name and text alone", () => {
    const time = "2030-01-02T03:04:05.000Z";
    const changes = {
      role: { from: "device", to: "app" },
      inviteExpiresAt: { from: time },
      rotationPending: { to: true },
      scopes: { to: ["read", "audit"] },
      "attributes.boughtAt": { from: "2020", to: "" },
    };
    expect(told({ actor: "ci", action: "client.change", target: "a", changes })).toMatchObject({
      actor: "ci",
      deed: "Changed client",
      differences: [
        { field: "role", from: "device", to: "app" },
        { field: "invite expires", from: dateTime(time), to: undefined },
        { field: "rotation pending", to: "yes" },
        { field: "scopes", to: "read, audit" },
        { field: "attribute boughtAt", from: "2020", to: "(empty)" },
      ],
    });
  });

  test("names one who has no token, and shows an unknown action as it is", () => {
    expect(told({ actor: "$stranger", action: "login.refuse", target: "$stranger" })).toMatchObject({
      actor: "a stranger",
      deed: "Failed to log in",
      differences: [],
    });
    expect(told({ actor: "ci", action: "alert.constructor", target: "a" }).deed).toBe("alert.constructor");
  });
});

test("two versions differ only by what changed, whatever an attribute is called", () => {
  const before = { role: "device", attributes: { site: "Leeds", floor: "1" } };
  const after = { role: "device", attributes: { site: "Leeds", constructor: "Acme" } };
  expect(differencesBetween(before, after)).toEqual([
    { field: "attribute floor", from: "1" },
    { field: "attribute constructor", to: "Acme" },
  ]);
});

test("a form's attributes keep any text, and none is lost in silence", () => {
  const rows = attributesFrom(["Serial #", "", "__proto__"], ['a=b, "c": São', "", "x"]);
  expect(Object.entries(rows)).toEqual([
    ["Serial #", 'a=b, "c": São'],
    ["__proto__", "x"],
  ]);
  expect(() => attributesFrom(["site", "site"], ["a", "b"])).toThrow('"site" is given twice');
  expect(() => attributesFrom([""], ["Leeds"])).toThrow("needs a name");
});
