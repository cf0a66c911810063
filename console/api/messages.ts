import Type, { type Static } from "typebox";
import { Choice, Count, Exact, Limit, Strings, Text, Time } from "./common.ts";

export const Message = Type.Object({
  id: Text("Unique, and the same each time that this message is read"),
  from: Text("The sender, as the worker authenticated it"),
  topic: Type.String(),
  time: Time("When it was captured, by the sender's clock"),
  receivedAt: Time("When the worker received it"),
  text: Type.Optional(Text("The payload, if it is UTF-8")),
  base64: Type.Optional(Text("The payload otherwise")),
  contentType: Type.Optional(Type.String()),
  headers: Type.Optional(Strings("The sender's own")),
  retain: Type.Optional(Type.Boolean()),
  expiresAt: Type.Optional(Time("When it is no longer delivered")),
  token: Type.Optional(Text("The name of the API token that published it, or `sink:NAME`")),
});
export type Message = Static<typeof Message>;

const filter = Type.Optional(Text("A topic filter: `#` unless set"));
const from = Type.Optional(Text("Only this sender, which is far quicker in a long log"));
const since = Type.Optional(Time("Only what was received at or after this time"));
const until = Type.Optional(Time("Only what was received before this time"));
const cursor = Type.Optional(Text("Go on from here"));

export const MessageQuery = Exact({
  filter,
  from,
  since,
  until,
  cursor,
  order: Type.Optional(Choice(["oldest", "newest"], "Which come first: `oldest` unless set")),
  limit: Limit(100, 10_000),
});
export type MessageQuery = Static<typeof MessageQuery>;

export const MessagePage = Type.Object({
  items: Type.Array(Message),
  cursor: Text("Where this page ends. It is also good for what arrives later"),
  more: Type.Boolean({ description: "There is more to read now, even if this page is short or empty" }),
});
export type MessagePage = Static<typeof MessagePage>;

export const StreamQuery = Exact({ filter, from, since, cursor });
export type StreamQuery = Static<typeof StreamQuery>;

export const ExportQuery = Exact({
  filter,
  from,
  since,
  until,
  format: Choice(["csv", "jsonl"], "The file's format"),
});
export type ExportQuery = Static<typeof ExportQuery>;

export const NewMessage = Exact({
  topic: Type.String(),
  text: Type.Optional(Text("Give one of `text`, `json` and `base64`")),
  json: Type.Optional(Type.Unknown({ description: "Any JSON value" })),
  base64: Type.Optional(Type.String()),
  contentType: Type.Optional(Type.String()),
  headers: Type.Optional(Strings("Your own")),
  retain: Type.Optional(
    Type.Boolean({ description: "Keep it as the topic's latest, for later subscribers" }),
  ),
  ttlMs: Type.Optional(
    Type.Integer({ minimum: 1, maximum: 1e13, description: "Do not deliver it later than this" }),
  ),
});
export type NewMessage = Static<typeof NewMessage>;

export const Published = Type.Object({ id: Type.String() });

export const DeliveryQuery = Exact({ id: Text("From publishing the message") });

export const Deliveries = Type.Object({
  matched: Count("Subscriptions that the message matched: the sum of the other four"),
  delivered: Count("Acknowledged by the subscriber"),
  waiting: Count("In an inbox, or sent and not yet acknowledged"),
  expired: Count("Its `ttlMs` ran out first"),
  dropped: Count("Pushed out of a full inbox, or its subscription ended"),
});
export type Deliveries = Static<typeof Deliveries>;

export const ConsumerSettings = Exact({
  filter,
  start: Type.Optional(Choice(["oldest", "now"], "Where a new consumer begins: `oldest` unless set")),
});
export type ConsumerSettings = Static<typeof ConsumerSettings>;

export const lagMs = Count("The age of the oldest part of the log that it has yet to pass");

export const Consumer = Type.Object({
  name: Type.String(),
  filter: Type.String(),
  token: Text("The token that made it. Only that one, or an admin, may use it"),
  lagMs,
  createdAt: Time("When it was made"),
});
export type Consumer = Static<typeof Consumer>;

export const ConsumerQuery = Exact({
  limit: Limit(100, 10_000),
  waitMs: Type.Optional(
    Type.Integer({ minimum: 0, maximum: 55_000, description: "Wait this long for a message" }),
  ),
});

export const Acknowledgement = Exact({ cursor: Text("Everything before this has been handled") });
