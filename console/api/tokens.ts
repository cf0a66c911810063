import Type, { type Static } from "typebox";
import { Choice, Exact, Filters, Strings, Text, Time } from "./common.ts";

export const Scope = Choice(
  ["admin", "clients", "clients:read", "publish", "read", "audit", "stats"],
  "`admin`: everything. `clients`: manage the clients of `roles`. `clients:read`: see clients. `publish`, `read`: messages within those filters. `audit`: read `$audit/#`. `stats`: the figures",
);
export type Scope = Static<typeof Scope>;

const scopes = Type.Array(Scope, { minItems: 1, uniqueItems: true });
const roles = Type.Array(Type.String(), {
  maxItems: 64,
  description: "With `clients`: `device` unless set. With only `clients:read`: every role unless set",
});
const publish = Filters("With `publish`: `#` unless set");
const read = Filters("With `read`: `#`, `$events/#` and `$alerts/#` unless set");

const where = Type.Optional(
  Strings("Confines it to the clients that have all of these attributes. Not with `admin` or `stats`"),
);

export const NewToken = Exact({
  name: Type.String(),
  scopes,
  roles: Type.Optional(roles),
  publish: Type.Optional(publish),
  read: Type.Optional(read),
  where,
  ttlMs: Type.Optional(
    Type.Integer({ minimum: 1000, maximum: 1e13, description: "Unless set, it never expires" }),
  ),
});
export type NewToken = Static<typeof NewToken>;

export const Token = Type.Object({
  name: Type.String(),
  scopes,
  roles,
  publish,
  read,
  where,
  createdAt: Type.Optional(Time("Absent for the admin token, which lives in a file")),
  expiresAt: Type.Optional(Time("When it stops working")),
});
export type Token = Static<typeof Token>;

export const IssuedToken = Type.Object({ ...Token.properties, token: Text("The secret, shown only now") });
export type IssuedToken = Static<typeof IssuedToken>;

export const Login = Exact({ token: Type.String({ maxLength: 1024 }) });
