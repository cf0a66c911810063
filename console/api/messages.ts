import Type, { type Static } from "typebox";
import { Choice, Count, Exact, Limit, Strings, Text, Time } from "./common.ts";

export const Message = Type.Object({
  id: Text("Unique, and the same each time that this message is read"),
  from: Text("The sender, as the worker authenticated it"),
  topic: Type.String(),
  time: Time("When it was captured, by the sender's clock"),
  receivedAt: Time("When the worker received it"),
  text: Type.Optional(Text("The payload, if it is UTF-8")),
  base64: Type.Optional(Text("The payload, if it is not UTF-8")),
  contentType: Type.Optional(Type.String()),
  headers: Type.Optional(Strings("Headers that the sender set")),
  retain: Type.Optional(Type.Boolean()),
  expiresAt: Type.Optional(Time("When it is no longer delivered")),
  token: Type.Optional(Text("The name of the API token that published it, or `sink:NAME`")),
});
export type Message = Static<typeof Message>;

/** Room for a point in each of 256 partitions. */
const CURSOR_LENGTH = 16_384;
const Bounded = (maxLength: number, description: string) => Type.String({ maxLength, description });

const filter = Type.Optional(
  Text("A topic filter: `#` unless set. `#` does not match topics that begin with `$`"),
);
const from = Type.Optional(Bounded(256, "Only this sender"));
const since = Type.Optional(Bounded(64, "Only what was received at or after this time (ISO 8601)"));
const until = Type.Optional(Bounded(64, "Only what was received before this time (ISO 8601)"));
const by = Type.Optional(
  Choice(
    ["received", "captured"],
    "Which time `since` and `until` mean: `received` unless set. The order stays that of receipt",
  ),
);
const cursor = Type.Optional(
  Bounded(CURSOR_LENGTH, "The `cursor` of the previous answer, to go on from there"),
);

export const MessageQuery = Exact({
  filter,
  from,
  since,
  until,
  by,
  cursor,
  order: Type.Optional(Choice(["oldest", "newest"], "Which come first: `oldest` unless set")),
  limit: Limit(100, 10_000),
});
export type MessageQuery = Static<typeof MessageQuery>;

export const MessagePage = Type.Object({
  items: Type.Array(Message),
  cursor: Text("Pass this to get the next page, or later to get what has arrived since"),
  more: Type.Boolean({ description: "There is more to read now, even if this page is short or empty" }),
  end: Type.Optional(
    Text(
      "Internal: with `order=newest` and no cursor, where the log ended. As a `cursor`, it gives this page again",
    ),
  ),
});
export type MessagePage = Static<typeof MessagePage>;

export const StreamQuery = Exact({ filter, from, since, cursor });
export type StreamQuery = Static<typeof StreamQuery>;

export const ExportQuery = Exact({
  filter,
  from,
  since,
  until,
  by,
  end: Type.Optional(
    Bounded(
      CURSOR_LENGTH,
      "Internal: a page's `end`, which leaves out what was stored after that page was read",
    ),
  ),
  format: Choice(["csv", "jsonl"], "The file's format"),
});
export type ExportQuery = Static<typeof ExportQuery>;

const BATCH_MESSAGES = 1000;
export const IDEMPOTENCY_KEY_LENGTH = 255;
export const REQUEST_TIMEOUT_MS = 30_000;
export const ACK_WAIT_MS = 30_000;

// The worker's limits are settings, and are lower than these. A message that is over them gets `too_large`.
const Short = (description: string) => Bounded(65_536, description);

const content = {
  topic: Short("At most 256 bytes, unless the worker's `--max-topic` says otherwise"),
  text: Type.Optional(Text("Give one of `text`, `json` and `base64`")),
  json: Type.Optional(
    Type.Unknown({
      description:
        "Any JSON value. It is published exactly as written, so long numbers, the order of keys and inner " +
        "white space all stay. Send JSON that is nested too deeply as `text`",
    }),
  ),
  base64: Type.Optional(Text("Any bytes")),
  contentType: Type.Optional(Short("By default it follows from the kind of payload")),
  headers: Type.Optional(
    Type.Unsafe<Record<string, string>>({
      type: "object",
      maxProperties: 8192,
      propertyNames: { maxLength: 65_536 },
      additionalProperties: { type: "string", maxLength: 65_536 },
      description: "Headers of your own. Together with `contentType`, at most 8 KiB",
    }),
  ),
};

export const NewMessage = Exact({
  ...content,
  retain: Type.Optional(
    Type.Boolean({ description: "Keep it as the topic's latest, for later subscribers" }),
  ),
  ttlMs: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 1e13,
      description: "Its time to live: it is not delivered after this long",
    }),
  ),
  time: Type.Optional(Bounded(64, "When it was captured: now unless set (ISO 8601)")),
});
export type NewMessage = Static<typeof NewMessage>;

export const Published = Type.Object({ id: Type.String() });

export const NewBatch = Exact({
  messages: Type.Array(NewMessage, { minItems: 1, maxItems: BATCH_MESSAGES }),
});
export type NewBatch = Static<typeof NewBatch>;

export const PublishedBatch = Type.Object({
  items: Type.Array(
    Type.Object({
      id: Type.Optional(Text("Present if the message is stored")),
      refused: Type.Optional(
        Type.Object(
          { code: Text("One of the error codes"), detail: Text("The cause and the remedy, for people") },
          { description: "Present if the worker refused it" },
        ),
      ),
    }),
    { maxItems: BATCH_MESSAGES, description: "One for each message, in the same order" },
  ),
});
export type PublishedBatch = Static<typeof PublishedBatch>;

export const NewRequest = Exact({
  ...content,
  timeoutMs: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 300_000,
      description: `How long to wait for the reply, and the request's time to live: ${REQUEST_TIMEOUT_MS} unless set`,
    }),
  ),
});
export type NewRequest = Static<typeof NewRequest>;

export const DeliveryQuery = Exact({
  id: Bounded(256, "The id that publishing the message returned"),
});

export const Deliveries = Type.Object({
  matched: Count("Subscriptions that the message matched: the sum of the other four"),
  delivered: Count("Acknowledged by the subscriber"),
  waiting: Count("In an inbox, or sent and not yet acknowledged"),
  expired: Count("Its `ttlMs` ran out first"),
  dropped: Count("Pushed out of a full inbox, too large for a small device, or its subscription ended"),
});
export type Deliveries = Static<typeof Deliveries>;

export const ConsumerSettings = Exact({
  filter,
  start: Type.Optional(Choice(["oldest", "now"], "Where a new consumer begins: `oldest` unless set")),
  shared: Type.Optional(
    Type.Boolean({ description: "Give each page to only one reader. This cannot be changed later" }),
  ),
  ackWaitMs: Type.Optional(
    Type.Integer({
      minimum: 100,
      maximum: 86_400_000,
      description: `If shared: a page that is not acknowledged in this time goes to another reader. ${ACK_WAIT_MS} for a new consumer unless set`,
    }),
  ),
});
export type ConsumerSettings = Static<typeof ConsumerSettings>;

export const lagMs = Count(
  "How far behind it is: the age of the oldest part of the log that it has not yet read",
);

export const Consumer = Type.Object({
  name: Type.String(),
  filter: Type.String(),
  token: Text("The token that made it. Only that one, or an admin, may use it"),
  shared: Type.Optional(Type.Boolean({ description: "Present if it is shared" })),
  ackWaitMs: Type.Optional(Count("If it is shared: how long a reader has to acknowledge a page")),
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

export const Acknowledgement = Exact({
  cursor: Bounded(CURSOR_LENGTH, "The `cursor` of the page that you have handled"),
});
