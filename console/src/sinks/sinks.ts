// The sinks as the REST API has them. The followers run them, in a thread or in other processes.
import { toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { createLimiter } from "../../../lib/service/limiter.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { pb } from "../../../proto/ts/server.ts";
import type { DeadLetterPage, Sink, SinkSettings } from "../../api/index.ts";
import { isoTime, messageJson } from "../../api/message-json.ts";
import { announceChange } from "../followers/leases.ts";
import { checkName, notFound, quote, Refusal } from "../problem.ts";
import { AuditedHash } from "../store/audited.ts";
import { requireVersion } from "../versions.ts";
import { auditedSink, sinkChanges } from "./audit.ts";
import { sinkToken } from "./destination.ts";
import { checkSettings, editedTls, editedUrl } from "./settings.ts";
import type { SinkStatus } from "./status.ts";
import { identityOf, StoredSinks, sinkVersion } from "./stored.ts";
import { newWebhookSecret } from "./webhook.ts";

const MOST_SINKS = 1000;
const LETTER_PAGE_BYTES = 1024 * 1024;

export class Sinks {
  readonly #stored: StoredSinks;
  readonly #audited;
  readonly #serial = createLimiter(1);

  constructor(
    private readonly log: Log,
    private readonly status: SinkStatus,
  ) {
    this.#stored = new StoredSinks(log);
    this.#audited = new AuditedHash(log.store, this.#stored.settings, auditedSink);
  }

  /** As of the last listing. */
  quarantined(): string[] {
    return this.#stored.settings.quarantined();
  }

  list(): Promise<Sink[]> {
    return this.status.measure();
  }

  /** Resolves once no follower uses the earlier settings. */
  async put(actor: string, name: string, settings: SinkSettings, ifMatch?: string): Promise<Sink> {
    checkName("a sink's name", name);
    checkSettings(settings);
    const { sink, made } = await this.#serial(() => this.#store(actor, name, settings, ifMatch));
    await announceChange(this.log.store);
    return { ...(await this.status.of(name, sink)), secret: made };
  }

  async remove(actor: string, name: string, ifMatch?: string): Promise<void> {
    const { store } = this.log;
    const existed = await this.#audited.remove({ actor, action: "sink.remove" }, name, (present) =>
      requireVersion(ifMatch, present && sinkVersion(present), name),
    );
    if (existed) await announceChange(store);
    await this.#serial(async () => {
      if (await store.redis.hexists(this.#stored.settings.key, name)) return;
      await this.#stored.releaseLog(name, store.partitions);
      await this.#stored.purge(name);
    });
    if (!existed) throw notFound("sink", name);
  }

  /** Oldest first. `after` is the id of the last one seen: if that has gone since, the page begins again. */
  async deadLetters(name: string, limit: number, after: string | undefined): Promise<DeadLetterPage> {
    const { settings, letters } = this.#stored;
    if (!(await settings.get(name))) throw notFound("sink", name);
    const { items: all, overflowed } = await letters.index(name);
    const rest = all.slice(all.findIndex(({ id }) => id === after) + 1);
    let room = LETTER_PAGE_BYTES;
    const page = rest.slice(0, limit).filter(({ bytes }) => {
      room -= bytes;
      return room + bytes > 0;
    });
    const items = page.map(async ({ id, reason, setAsideAtMs, resend }) => {
      const record = await letters.record(name, id);
      return {
        id,
        reason,
        setAsideAt: isoTime(setAsideAtMs),
        resending: resend,
        message: record && messageJson(record),
      };
    });
    const cursor = page.length < rest.length ? page.at(-1)?.id : undefined;
    return { items: await Promise.all(items), total: all.length, overflowed, cursor };
  }

  async resendDeadLetters(
    actor: string,
    name: string,
    ids: string[] | undefined,
  ): Promise<{ count: number }> {
    return this.#announced(await this.#stored.letters.requestResend(actor, name, ids));
  }

  async dropDeadLetters(actor: string, name: string, ids: string[] | undefined): Promise<{ count: number }> {
    return this.#announced(await this.#stored.letters.drop(actor, name, ids));
  }

  async #announced(count: number): Promise<{ count: number }> {
    if (count > 0) await announceChange(this.log.store);
    return { count };
  }

  async #store(
    actor: string,
    name: string,
    given: SinkSettings,
    ifMatch: string | undefined,
  ): Promise<{ sink: pb.Sink; made?: string }> {
    const { log } = this;
    const { settings, progress } = this.#stored;
    const { type, filter = "#", inbound = [], start = "oldest" } = given;
    const { sealed, value: present } = await settings.inspect(name);
    if (sealed && !present) throw new QuarantinedValue(settings.key, name);
    requireVersion(ifMatch, present && sinkVersion(present), name);
    if (present && present.type !== type)
      throw new Refusal(
        409,
        "exists",
        `${quote(name)} is a ${present.type} sink; remove it or choose another name`,
      );
    if (!present && (await log.store.redis.hlen(settings.key)) >= MOST_SINKS)
      throw new Refusal(409, "too_many", `there are ${MOST_SINKS} sinks; remove one first`);
    // A crash may have cut short the removal of an earlier sink of this name.
    if (!present) await this.#stored.purge(name);

    const made = type === "webhook" && !given.secret && !present ? newWebhookSecret() : undefined;
    const sink = new pb.Sink({
      ...(present ?? { cursor: toStored(await log.start(start)), createdAtMs: Date.now() }),
      ...{ type, filter, inbound, block: given.whenBehind === "block" },
      revision: (present?.revision ?? 0) + 1,
      url: present ? editedUrl(present.url, given.url) : given.url,
      tls: editedTls(present?.tls, given.tls),
      secret: given.secret ?? made ?? present?.secret,
    });
    const write = new GuardedWrite()
      .ifEquals(settings.key, name, sealed)
      .set(settings.key, name, settings.seal(name, sink))
      .audit({
        actor,
        action: present ? "sink.change" : "sink.add",
        target: name,
        changes: sinkChanges(present, sink),
      });
    if (!(await write.commit(log.store))) {
      const now = await settings.get(name);
      requireVersion(ifMatch, now && sinkVersion(now), name);
      throw new Refusal(409, "conflict", `${quote(name)} was changed meanwhile; look at it, and try again`);
    }

    // The followers see to the holds too, but there may be none running.
    if (present?.block && !sink.block) await this.#stored.releaseLog(name, log.store.partitions);
    if (sink.block && !present?.block) {
      const { cursor } = await progress.read(identityOf(name, sink));
      await Promise.all(cursor.map((point, partition) => log.hold(sinkToken(name), partition, point)));
    }
    return { sink, made };
  }
}
