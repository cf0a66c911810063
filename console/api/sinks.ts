import Type, { type Static } from "typebox";
import { Choice, Count, Exact, Filters, NamedList, Text, Time } from "./common.ts";
import { lagMs } from "./messages.ts";

const type = Choice(["postgres", "webhook", "mqtt"], "What is at the URL");
const whenBehind = Choice(
  ["block", "skip"],
  "When the log is full of what the sink has yet to take: hold senders back, or skip and count the gap (the default)",
);
const inbound = Filters("MQTT only: the broker's topics to publish here");

export const SinkSettings = Exact({
  type,
  url: Text("postgres://, http(s):// or mqtt(s)://, with any user and password"),
  filter: Type.Optional(Text("The topics to send: `#` unless set")),
  start: Type.Optional(Choice(["oldest", "now"], "Where a new sink begins: `oldest` unless set")),
  whenBehind: Type.Optional(whenBehind),
  secret: Type.Optional(
    Text("Webhook only: `whsec_` and the signing key in base64. Made for you unless set"),
  ),
  inbound: Type.Optional(inbound),
});
export type SinkSettings = Static<typeof SinkSettings>;

export const Sink = Type.Object({
  name: Type.String(),
  type,
  url: Text("Without its password and query"),
  filter: Type.String(),
  whenBehind,
  inbound,
  state: Choice(["starting", "running", "retrying"], "While it is `retrying`, `error` says why"),
  error: Type.Optional(Type.String()),
  sent: Count("Messages that the destination has accepted"),
  gaps: Count("Times that the log was trimmed before the sink had read it"),
  lagMs,
  createdAt: Time("When it was added"),
  secret: Type.Optional(Text("A webhook's signing secret, shown only when it is made for you")),
});
export type Sink = Static<typeof Sink>;

export const sinkRoutes = {
  "GET /sinks": { summary: "List sinks", scope: "admin", response: NamedList(Sink) },
  "PUT /sinks/:name": {
    summary: "Add a sink, or change one and keep its cursor",
    scope: "admin",
    body: SinkSettings,
    response: Sink,
  },
  "DELETE /sinks/:name": { summary: "Remove a sink", scope: "admin" },
} as const;
