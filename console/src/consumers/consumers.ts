import { fromStored, toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import { createLimiter } from "../../../lib/service/limiter.ts";
import { changesBetween } from "../../../lib/store/audit.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Consumer, ConsumerSettings, MessagePage, Token } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { ACK_WAIT_MS } from "../../api/messages.ts";
import { isAdmin, isConfined, requireTopics } from "../auth/rights.ts";
import type { Sites } from "../auth/sites.ts";
import { checkName, forbidden, invalid, notFound, quote, Refusal } from "../problem.ts";
import { AuditedHash } from "../store/audited.ts";
import { fieldOf, nameOf } from "./names.ts";
import { PlainConsumer } from "./plain.ts";
import { ConsumerRecords } from "./records.ts";
import { SharedConsumer } from "./shared.ts";

const MOST_CONSUMERS = 1000;
/** So that one site cannot use up the others' share. */
const MOST_IN_SITE = 100;

/** What the audit trail says of a consumer. */
function audited({ filter, token, shared, ackWaitMs, where }: pb.Consumer): object {
  return { filter, token, ...(shared && { shared, ackWaitMs }), ...(isConfined({ where }) && { where }) };
}

function requireOwner(token: Token, name: string, consumer: pb.Consumer | undefined): pb.Consumer {
  if (!consumer) throw notFound("consumer", name);
  if (!isAdmin(token) && consumer.token !== token.name)
    throw forbidden(`the consumer ${quote(name)} is another token's`);
  return consumer;
}

/** Readers of the log whose cursors are kept here, so that a back end needs no storage of its own. */
export class Consumers {
  readonly #records;
  readonly #stored;
  readonly #audited;
  /** One at a time, or a burst would pass the limits on their number. */
  readonly #adding = createLimiter(1);
  /** The shared consumers that have been used here, the least recently used first. */
  readonly #shared = new Map<string, SharedConsumer>();

  constructor(
    private readonly log: Log,
    private readonly watch: Watch,
    private readonly sites: Sites,
  ) {
    this.#records = new ConsumerRecords(log.store);
    this.#stored = this.#records.hash;
    this.#audited = new AuditedHash(log.store, this.#stored, audited);
  }

  async list(token: Token): Promise<Consumer[]> {
    const own = (await this.#stored.all()).flatMap(([field, consumer]) => {
      const name = isAdmin(token) || consumer.token === token.name ? nameOf(token, field) : undefined;
      return name === undefined ? [] : [this.#describe(name, consumer)];
    });
    return Promise.all(own);
  }

  /** As of the last listing. Their tokens are unknown, so only an admin is told. */
  quarantined(token: Token): string[] {
    return isAdmin(token) ? this.#stored.quarantined() : [];
  }

  async ensure(token: Token, name: string, settings: ConsumerSettings): Promise<Consumer> {
    const { filter = "#", shared = false, ackWaitMs } = settings;
    checkName("a consumer's name", name);
    requireTopics(token, "read", filter);
    if (ackWaitMs && !shared) throw invalid('"ackWaitMs" is for a shared consumer; add "shared":true');
    const field = fieldOf(token, name);
    if (!(await this.#stored.get(field))) await this.#adding(() => this.#add(token, field, settings));
    const consumer = await this.#own(token, name);
    const differs = (fact: string): Refusal =>
      new Refusal(409, "exists", `${quote(name)} ${fact}; remove it or choose another name`);
    if (consumer.filter !== filter) throw differs(`reads ${quote(consumer.filter)}`);
    if (consumer.shared !== shared) throw differs(consumer.shared ? "is shared" : "is not shared");
    if (ackWaitMs && ackWaitMs !== consumer.ackWaitMs) {
      const changes = changesBetween({ ackWaitMs: consumer.ackWaitMs }, { ackWaitMs });
      const entry = { actor: token.name, action: "consumer.change", target: field, changes } as const;
      await this.#records.update(
        { name: field, createdAtMs: consumer.createdAtMs },
        () => ({ ackWaitMs }),
        entry,
      );
      consumer.ackWaitMs = ackWaitMs;
    }
    return this.#describe(name, consumer);
  }

  async read(
    token: Token,
    name: string,
    limit: number,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<MessagePage> {
    const stored = await this.#own(token, name);
    requireTopics(token, "read", stored.filter);
    const page = await this.#open(fieldOf(token, name), stored).read(limit, waitMs, signal);
    // After a page with messages, `more` would otherwise tell whether another site has sent anything since.
    return isConfined(token) && page.items.length > 0 ? { ...page, more: true } : page;
  }

  async acknowledge(token: Token, name: string, cursor: string): Promise<void> {
    await this.#open(fieldOf(token, name), await this.#own(token, name)).acknowledge(cursor);
  }

  async remove(token: Token, name: string): Promise<void> {
    const field = fieldOf(token, name);
    // An admin can remove one that is quarantined too, which `#own` refuses.
    if (!isAdmin(token)) await this.#own(token, name);
    const check = (present: pb.Consumer | undefined) => isAdmin(token) || requireOwner(token, name, present);
    if (!(await this.#audited.remove({ actor: token.name, action: "consumer.remove" }, field, check)))
      throw notFound("consumer", name);
    this.#shared.get(field)?.wake();
    this.#shared.delete(field);
  }

  async #add(token: Token, field: string, settings: ConsumerSettings): Promise<void> {
    const { filter = "#", start = "oldest", shared, ackWaitMs = ACK_WAIT_MS } = settings;
    const all = await this.log.store.redis.hkeys(this.#stored.key);
    if (isConfined(token) && all.filter((each) => nameOf(token, each)).length >= MOST_IN_SITE)
      throw new Refusal(
        409,
        "too_many",
        `tokens with this "where" have ${MOST_IN_SITE} consumers; remove one first`,
      );
    if (all.length >= MOST_CONSUMERS)
      throw new Refusal(409, "too_many", `there are ${MOST_CONSUMERS} consumers; remove one first`);
    const cursor = toStored(await this.log.start(start));
    const fields = { filter, token: token.name, where: token.where, cursor, createdAtMs: Date.now() };
    const consumer = new pb.Consumer(shared ? { ...fields, shared, ackWaitMs } : fields);
    await this.#audited.add({ actor: token.name, action: "consumer.add" }, field, consumer);
  }

  #selectionOf(consumer: pb.Consumer): Selection {
    return new Selection({ filter: consumer.filter, restriction: this.sites.of(consumer) });
  }

  #open(name: string, stored: pb.Consumer): PlainConsumer | SharedConsumer {
    const { log, watch } = this;
    const { shared, createdAtMs } = stored;
    const selection = this.#selectionOf(stored);
    if (!shared) return new PlainConsumer(log, watch, this.#records, name, stored, selection);
    let consumer = this.#shared.get(name);
    if (consumer?.identity.createdAtMs !== createdAtMs)
      consumer = new SharedConsumer(log, watch, this.#records, { name, createdAtMs }, selection);
    this.#shared.delete(name);
    this.#shared.set(name, consumer);
    // Those that were removed through another console would otherwise stay for ever.
    const [leastRecent = ""] = this.#shared.keys();
    if (this.#shared.size > MOST_CONSUMERS) this.#shared.delete(leastRecent);
    return consumer;
  }

  async #own(token: Token, name: string): Promise<pb.Consumer> {
    return requireOwner(token, name, await this.#stored.get(fieldOf(token, name)));
  }

  /** The log's own lag would tell a site when the others send, so a site's goes by its oldest unread message. */
  async #lagMs(consumer: pb.Consumer): Promise<number> {
    const cursor = fromStored(consumer.cursor);
    if (!isConfined(consumer)) return this.log.lagMs(cursor);
    const scan = new Scan(this.log, this.#selectionOf(consumer), cursor, { onGap() {} });
    const { records, more } = await scan.next(1);
    if (records[0]) return Math.max(0, Date.now() - records[0].receivedAtMs);
    return more ? this.log.lagMs(scan.cursor) : 0;
  }

  async #describe(name: string, consumer: pb.Consumer): Promise<Consumer> {
    const { filter, token, shared, ackWaitMs, createdAtMs } = consumer;
    return {
      ...{ name, filter, token },
      ...(shared && { shared, ackWaitMs }),
      lagMs: await this.#lagMs(consumer),
      createdAt: isoTime(createdAtMs),
    };
  }
}
