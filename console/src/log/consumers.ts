import {
  type Cursor,
  formatCursor,
  fromStored,
  furthest,
  isBefore,
  START,
  toStored,
} from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { Consumer, ConsumerSettings, MessagePage, Token } from "../../api/index.ts";
import { isoTime } from "../../api/message-json.ts";
import { isAdmin, requireTopics } from "../auth/rights.ts";
import { checkName, forbidden, notFound, quote, Refusal } from "../problem.ts";
import { createSerial } from "../serial.ts";
import { nextPage, requireCursor } from "./pages.ts";

const MOST_CONSUMERS = 1000;
const SAVE_INTERVAL_MS = 1000;

/** Readers of the log whose cursors are kept here, so that a back end needs no storage of its own. */
export class Consumers {
  readonly #stored;
  readonly #serial = createSerial();

  constructor(
    private readonly log: Log,
    private readonly watch: Watch,
  ) {
    this.#stored = new SealedHash(log.store, consoleKeys.consumers, pb.Consumer);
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

  async ensure(
    token: Token,
    name: string,
    { filter = "#", start = "oldest" }: ConsumerSettings,
  ): Promise<Consumer> {
    checkName("a consumer's name", name);
    requireTopics(token, "read", filter);
    if (!(await this.#stored.get(name))) {
      if ((await this.log.store.redis.hlen(this.#stored.key)) >= MOST_CONSUMERS) {
        throw new Refusal(409, "too_many", `there are ${MOST_CONSUMERS} consumers; remove one first`);
      }
      const cursor = toStored(await this.log.start(start));
      await this.#stored.add(name, { filter, token: token.name, cursor, createdAtMs: Date.now() });
    }
    const consumer = await this.#own(token, name);
    if (consumer.filter !== filter) {
      throw new Refusal(
        409,
        "exists",
        `${quote(name)} reads ${quote(consumer.filter)}; remove it or choose another name`,
      );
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
    const { filter, cursor } = await this.#own(token, name);
    requireTopics(token, "read", filter);
    const deadline = Date.now() + waitMs;
    const scan = new Scan(this.log, new Selection({ filter }), fromStored(cursor));
    let [saved, saveAtMs] = [formatCursor(scan.cursor), 0];
    for (;;) {
      const page = { ...(await nextPage(scan, limit)), cursor: formatCursor(scan.cursor) };
      if (page.items.length > 0) return page;
      const over = Date.now() >= deadline || signal.aborted;
      // With nothing to acknowledge, a consumer of a quiet topic would otherwise fall off the log's end.
      if (page.cursor !== saved && (over || Date.now() >= saveAtMs)) {
        await this.#advance(token, name, scan.cursor);
        [saved, saveAtMs] = [page.cursor, Date.now() + SAVE_INTERVAL_MS];
      }
      if (over) return page;
      const wakeAtMs = page.cursor === saved ? deadline : Math.min(deadline, saveAtMs);
      if (!page.more) await this.watch.wait(scan, wakeAtMs - Date.now(), signal);
    }
  }

  async acknowledge(token: Token, name: string, text: string): Promise<void> {
    const cursor = requireCursor(text, this.log.store.partitions.length);
    const heads = await this.log.start("now");
    // A cursor from before a restore of Redis may lie beyond the log's end, and would skip what is yet to come.
    const within = heads.map((head, partition) => {
      const point = cursor[partition] ?? START;
      return isBefore(head, point) ? head : point;
    });
    await this.#advance(token, name, within);
  }

  remove(token: Token, name: string): Promise<void> {
    return this.#serial(async () => {
      if (!isAdmin(token)) await this.#own(token, name);
      if (!(await this.#stored.delete(name))) throw notFound("consumer", name);
    });
  }

  #advance(token: Token, name: string, to: Cursor): Promise<void> {
    return this.#serial(async () => {
      const consumer = await this.#own(token, name);
      const from = fromStored(consumer.cursor);
      if (!from.some((point, partition) => isBefore(point, to[partition] ?? START))) return;
      await this.#stored.put(name, { ...consumer, cursor: toStored(furthest(from, to)) });
    });
  }

  async #own(token: Token, name: string): Promise<pb.Consumer> {
    const consumer = await this.#stored.get(name);
    if (!consumer) throw notFound("consumer", name);
    if (!isAdmin(token) && consumer.token !== token.name)
      throw forbidden(`the consumer ${quote(name)} is another token's`);
    return consumer;
  }

  async #describe(name: string, { filter, token, cursor, createdAtMs }: pb.Consumer): Promise<Consumer> {
    return {
      name,
      filter,
      token,
      lagMs: await this.log.lagMs(fromStored(cursor)),
      createdAt: isoTime(createdAtMs),
    };
  }
}
