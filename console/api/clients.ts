import Type, { type Static } from "typebox";
import {
  Choice,
  Count,
  Exact,
  Filters,
  Limit,
  List,
  NamedList,
  Quarantined,
  Strings,
  Text,
  Time,
} from "./common.ts";

const ClientState = Choice(["invited", "active", "revoked"], "`invited` until the invite is used");
const AccessKind = Choice(
  ["invite", "credential"],
  "An invite works once; a credential is a fixed secret, for programs that cannot store a new one",
);
const Attributes = Strings("Values for the placeholders, such as `{site}`, in the role's filters");

export const Client = Type.Object({
  name: Type.String(),
  role: Type.String(),
  suite: Type.String(),
  state: ClientState,
  access: AccessKind,
  attributes: Attributes,
  online: Type.Boolean(),
  lastSeenAt: Type.Optional(Time("Now, while it is online. Absent if it has never connected")),
  createdAt: Time("When it was added"),
  rotatedAt: Type.Optional(Time("When its secret last changed")),
  rotationPending: Type.Boolean({ description: "It gets a new secret at its next handshake" }),
  inviteExpiresAt: Type.Optional(Time("While it is invited")),
});
export type Client = Static<typeof Client>;

export const ClientQuery = Exact({
  search: Type.Optional(Text("Words that must each be part of the name, the role or an attribute's value")),
  role: Type.Optional(Type.String()),
  state: Type.Optional(ClientState),
  online: Type.Optional(Type.Boolean()),
  cursor: Type.Optional(Text("From the page before")),
  limit: Limit(100, 1000),
});
export type ClientQuery = Static<typeof ClientQuery>;

export const ClientPage = Type.Object({
  items: Type.Array(Client, { description: "In order of name" }),
  total: Count("How many match, on all pages"),
  cursor: Type.Optional(Text("Absent on the last page")),
  quarantined: Quarantined,
});
export type ClientPage = Static<typeof ClientPage>;

const inviteTtlMs = Type.Optional(
  Type.Integer({
    minimum: 1000,
    maximum: 366 * 86_400_000,
    description: "The invite's life: 7 days unless set",
  }),
);

export const ClientDefaults = Exact({
  role: Type.Optional(Text("`device` unless set")),
  suite: Type.Optional(Text("`estate-tweaes` unless set")),
  allowResearchSuite: Type.Optional(
    Type.Boolean({ description: "Needed for a suite that is there to be studied, not relied on" }),
  ),
  access: Type.Optional(AccessKind),
  inviteTtlMs,
});
export type ClientDefaults = Static<typeof ClientDefaults>;

export const NewClient = Exact({
  name: Type.String(),
  ...ClientDefaults.properties,
  attributes: Type.Optional(Attributes),
});
export type NewClient = Static<typeof NewClient>;

export const ClientChange = Exact({
  role: Type.Optional(Type.String()),
  attributes: Type.Optional(Attributes),
});
export type ClientChange = Static<typeof ClientChange>;

export const InviteOptions = Exact({ inviteTtlMs });

/** The only time that a secret is shown. */
export const Grant = Type.Object({
  client: Client,
  invite: Type.Optional(Text("A link to open on the device, or to pass to the SDK's `connect()`")),
  credential: Type.Optional(Text("The text of a credential file")),
});
export type Grant = Static<typeof Grant>;

export const RoleFilters = Exact({
  publish: Filters("A level may be `{client}` or `{ATTRIBUTE}`"),
  subscribe: Filters("Likewise"),
});
export type RoleFilters = Static<typeof RoleFilters>;

export const Role = Type.Object({
  name: Type.String(),
  ...RoleFilters.properties,
  builtIn: Type.Boolean({ description: "A built-in role cannot be changed" }),
  clients: Count("How many clients have it, revoked ones apart"),
});
export type Role = Static<typeof Role>;

export const clientRoutes = {
  "GET /clients": {
    summary: "List or search clients",
    scope: "clients",
    query: ClientQuery,
    response: ClientPage,
  },
  "POST /clients": {
    summary: "Add a client",
    scope: "clients",
    body: NewClient,
    response: Grant,
    status: 201,
  },
  "POST /clients/import": {
    summary: "Add all the clients of a CSV file, or none",
    scope: "clients",
    query: ClientDefaults,
    consumes: "text/csv",
    response: List(Grant),
    status: 201,
  },
  "GET /clients/:name": { summary: "Describe a client", scope: "clients", response: Client },
  "PATCH /clients/:name": {
    summary: "Change a client's role or attributes",
    scope: "clients",
    body: ClientChange,
    response: Client,
  },
  "POST /clients/:name/invite": {
    summary: "Invite a client again, ending its older secrets",
    scope: "clients",
    body: InviteOptions,
    response: Grant,
  },
  "POST /clients/:name/rotate": {
    summary: "Replace a client's secret; a credential is issued anew",
    scope: "clients",
    response: Grant,
  },
  "POST /clients/:name/revoke": {
    summary: "End a client's access and empty its inboxes",
    scope: "clients",
    response: Client,
  },
  "DELETE /clients/:name": { summary: "Forget a revoked or quarantined client", scope: "clients" },

  "GET /roles": { summary: "List roles", scope: "clients", response: NamedList(Role) },
  "PUT /roles/:name": {
    summary: "Add or change a role",
    scope: "admin",
    body: RoleFilters,
    response: Role,
  },
  "DELETE /roles/:name": { summary: "Remove a role that no client has", scope: "admin" },
} as const;
