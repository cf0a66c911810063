// The whole public interface. It imports nothing, because the package's types are made from this file alone.

export type ErrorCode =
  // The worker refused a message or a subscription.
  | "forbidden"
  | "bad_topic"
  | "too_large"
  | "malformed"
  | "expired"
  | "retained_full"
  | "already_replied"
  | "too_many_subscriptions"
  | "displaced"
  | "refused"
  // The client cannot connect with this secret.
  | "bad_access"
  | "not_enrolled"
  | "unknown_client"
  | "revoked"
  | "invite_used"
  | "invite_expired"
  | "secret_replaced"
  | "wrong_suite"
  | "name_taken"
  | "group_full"
  | "group_closed"
  // The link is down for now.
  | "unreachable"
  | "disconnected"
  | "busy"
  | "too_many_sessions"
  | "unsupported_version"
  | "awaiting_approval"
  // On this device.
  | "bad_argument"
  | "outbox_full"
  | "dropped"
  | "storage"
  | "no_cipher"
  | "handler_failed"
  | "timeout"
  | "aborted"
  | "closed";

/** `code` is stable. `message` names the cause and the remedy, and may be reworded. */
export class EdgesealError extends Error {
  override readonly name = "EdgesealError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** What a credential file holds, as JSON. */
export interface Credential {
  version: number;
  gateway: string;
  name: string;
  suite: string;
  secret: string;
}

export interface Abortable {
  signal?: AbortSignal;
}

export interface OutboxOptions {
  /** Default 100,000. */
  messages?: number;
  /** Default 64 MiB. */
  bytes?: number;
  /** Reject the new message with `outbox_full` (the default), wait for room, or give up the oldest. */
  whenFull?: "reject" | "wait" | "drop-oldest";
}

export interface ConnectOptions extends Abortable {
  /** Only with a group link: the name to enrol under. Default: the one that it has here, else a generated one. */
  name?: string;
  /** With "memory", the outbox and an enrolled secret are gone when the program ends. Default "durable". */
  storage?: "durable" | "memory";
  /** Keeps identities and outboxes apart within one origin or folder. Default "default". */
  namespace?: string;
  /** Node only: where durable storage lives. Default `$XDG_STATE_HOME/edgeseal`, else `~/.local/state/edgeseal`. */
  folder?: string;
  /**
   * Whether to wait for the link, and reject if it cannot be made. By default `connect` waits
   * only if this link or credential has never connected from this storage, and not for an operator's approval.
   */
  wait?: boolean;
  /** The longest such wait. Default 30,000. */
  timeoutMs?: number;
  /** A ws: or wss: URL to use in place of the invite's or credential's. */
  gateway?: string;
  outbox?: OutboxOptions;
}

export interface PublishOptions extends Abortable {
  /** Keep it as the topic's latest, for later subscribers. With an empty payload, clear that. */
  retain?: boolean;
  /** Expire it this long after the call, wherever it is by then. */
  ttlMs?: number;
  /** By default it follows from the payload: bytes, text or JSON. */
  contentType?: string;
  headers?: Record<string, string>;
  /** When it was captured, in milliseconds since 1970. Default now. */
  timeMs?: number;
}

export interface RequestOptions extends Omit<PublishOptions, "retain" | "ttlMs"> {
  /** How long to wait for the reply, which is also the request's time to live. Default 30,000. */
  timeoutMs?: number;
}

export interface SubscribeOptions extends Abortable {
  /** Collect deliveries on the server while this client is away. */
  durable?: boolean;
  /** How often a message is given to a handler that throws. Default: without end if durable, else once. */
  attempts?: number;
}

export interface Message {
  /** The same each time this message is sent, logged or delivered. */
  readonly id: string;
  /** The sender's name, vouched for by the worker. */
  readonly from: string;
  readonly topic: string;
  readonly payload: Uint8Array;
  readonly contentType: string;
  readonly headers: Record<string, string>;
  /** When it was captured, by the sender's clock. */
  readonly timeMs: number;
  /** When it was stored, by the worker's clock. */
  readonly receivedAtMs: number;
  /** It was published before this subscription began. */
  readonly retained: boolean;
  readonly expectsReply: boolean;
  text(): string;
  json<T = unknown>(): T;
  /** Answers a request, once. Resolves on the receipt. */
  reply(payload: unknown, options?: Omit<PublishOptions, "retain">): Promise<{ id: string }>;
}

/** The next message waits until a returned promise is settled. */
export type Handler = (message: Message) => unknown;

export interface Subscription {
  readonly filter: string;
  /** The worker has confirmed it in the present session. */
  readonly active: boolean;
  /** With `keep`, a durable subscription goes on collecting. Offline, it waits for the link. */
  unsubscribe(options?: { keep?: boolean } & Abortable): Promise<void>;
}

export type Status =
  | { state: "connecting" }
  | { state: "online" }
  | { state: "waiting"; retryInMs: number; error: EdgesealError }
  | { state: "stopped"; error: EdgesealError };

export interface Events {
  status: Status;
  /** The number of messages in the outbox has changed. */
  pending: number;
  /** A message that no `publish` call waits for was refused, or dropped from a full outbox. */
  refused: { id: string; topic: string; error: EdgesealError };
  /** The worker ended a subscription, or refused one that was made offline. */
  ended: { filter: string; error: EdgesealError };
  /** Deliveries that will never come. With `interrupted`, an unknown number were missed while away. */
  loss: { filter: string; expired: number; overflowed: number; interrupted: boolean };
  /** Storage failed, or a handler threw. */
  error: EdgesealError;
}

export interface Client {
  readonly name: string;
  readonly status: Status;
  /** Messages that have no receipt yet. */
  readonly pending: number;
  /** Whether the outbox is being saved. */
  readonly durable: boolean;
  /** Resolves when the worker has stored the message. A payload is bytes, a string, or else sent as JSON. */
  publish(topic: string, payload: unknown, options?: PublishOptions): Promise<{ id: string }>;
  /** Resolves when the message is in the outbox. If `saved` is false, it is held in memory alone. */
  enqueue(topic: string, payload: unknown, options?: PublishOptions): Promise<{ id: string; saved: boolean }>;
  /** Publishes, and resolves with the first reply. */
  request(topic: string, payload: unknown, options?: RequestOptions): Promise<Message>;
  /** Resolves when the worker has confirmed it or, if the link is down, at once. */
  subscribe(filter: string, handler: Handler, options?: SubscribeOptions): Promise<Subscription>;
  /** Resolves when every message that is now in the outbox has left it. */
  flush(options?: Abortable): Promise<void>;
  /** Returns a function that removes the listener. */
  on<Name extends keyof Events>(event: Name, listener: (value: Events[Name]) => void): () => void;
  /** Ends the link. Unsent messages stay in a durable outbox, for the next start. */
  close(): Promise<void>;
  /** Closes, and erases this client's secrets and outbox from storage. */
  forget(): Promise<void>;
}

/** Takes an invite or group link, a credential (as text or parsed), or nothing to use the identity in storage. */
export type Connect = (access?: string | Credential, options?: ConnectOptions) => Promise<Client>;
