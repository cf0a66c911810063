import { fromStored, toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { Consumer, ConsumerSettings, MessagePage, Token } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { ACK_WAIT_MS } from "../../api/messages.ts";
import { isAdmin, requireTopics } from "../auth/rights.ts";
import { checkName, forbidden, invalid, notFound, quote, Refusal } from "../problem.ts";
import { PlainConsumer } from "./plain.ts";
import { ConsumerRecords } from "./records.ts";
import { SharedConsumer } from "./shared.ts";

const MOST_CONSUMERS = 1000;

/** Readers of the log whose cursors are kept here, so that a back end needs no storage of its own. */
export class Consumers {
  readonly #records;
  readonly #stored;
  /** The shared consumers that have been used here, the least recently used first. */
  readonly #shared = new Map<string, SharedConsumer>();

  constructor(
    private readonly log: Log,
    private readonly watch: Watch,
  ) {
    this.#records = new ConsumerRecords(log.store);
    this.#stored = this.#records.hash;
  }

  async list(token: Token): Promise<Consumer[]> {
    const own = (await this.#stored.all()).filter(
      ([, consumer]) => isAdmin(token) || consumer.token === token.name,
    );
    return Promise.all(own.map((entry) => this.#describe(...entry)));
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
    if (!(await this.#stored.get(name))) await this.#add(token, name, settings);
    const consumer = await this.#own(token, name);
    const differs = (fact: string): Refusal =>
      new Refusal(409, "exists", `${quote(name)} ${fact}; remove it or choose another name`);
    if (consumer.filter !== filter) throw differs(`reads ${quote(consumer.filter)}`);
    if (consumer.shared !== shared) throw differs(consumer.shared ? "is shared" : "is not shared");
    if (ackWaitMs && ackWaitMs !== consumer.ackWaitMs) {
      await this.#records.update({ name, createdAtMs: consumer.createdAtMs }, () => ({ ackWaitMs }));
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
    return this.#open(name, stored).read(limit, waitMs, signal);
  }

  async acknowledge(token: Token, name: string, cursor: string): Promise<void> {
    await this.#open(name, await this.#own(token, name)).acknowledge(cursor);
  }

  async remove(token: Token, name: string): Promise<void> {
    if (!isAdmin(token)) await this.#own(token, name);
    if (!(await this.#stored.delete(name))) throw notFound("consumer", name);
    this.#shared.get(name)?.wake();
    this.#shared.delete(name);
  }

  async #add(token: Token, name: string, settings: ConsumerSettings): Promise<void> {
    const { filter = "#", start = "oldest", shared, ackWaitMs = ACK_WAIT_MS } = settings;
    if ((await this.log.store.redis.hlen(this.#stored.key)) >= MOST_CONSUMERS)
      throw new Refusal(409, "too_many", `there are ${MOST_CONSUMERS} consumers; remove one first`);
    const cursor = toStored(await this.log.start(start));
    const fields = { filter, token: token.name, cursor, createdAtMs: Date.now() };
    await this.#stored.add(name, shared ? { ...fields, shared, ackWaitMs } : fields);
  }

  #open(name: string, stored: pb.Consumer): PlainConsumer | SharedConsumer {
    const { log, watch } = this;
    const { shared, filter, createdAtMs } = stored;
    if (!shared) return new PlainConsumer(log, watch, this.#records, name, stored);
    let consumer = this.#shared.get(name);
    if (consumer?.identity.createdAtMs !== createdAtMs)
      consumer = new SharedConsumer(log, watch, this.#records, { name, createdAtMs }, filter);
    this.#shared.delete(name);
    this.#shared.set(name, consumer);
    // Those that were removed through another console would otherwise stay for ever.
    const [leastRecent = ""] = this.#shared.keys();
    if (this.#shared.size > MOST_CONSUMERS) this.#shared.delete(leastRecent);
    return consumer;
  }

  async #own(token: Token, name: string): Promise<pb.Consumer> {
    const consumer = await this.#stored.get(name);
    if (!consumer) throw notFound("consumer", name);
    if (!isAdmin(token) && consumer.token !== token.name)
      throw forbidden(`the consumer ${quote(name)} is another token's`);
    return consumer;
  }

  async #describe(name: string, consumer: pb.Consumer): Promise<Consumer> {
    const { filter, token, shared, ackWaitMs, cursor, createdAtMs } = consumer;
    return {
      ...{ name, filter, token },
      ...(shared && { shared, ackWaitMs }),
      lagMs: await this.log.lagMs(fromStored(cursor)),
      createdAt: isoTime(createdAtMs),
    };
  }
}
