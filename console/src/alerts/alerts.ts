// The alerts as the REST API has them. The followers run them.
import { type Cursor, later, toStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { createLimiter } from "../../../lib/service/limiter.ts";
import { changesBetween } from "../../../lib/store/audit.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { QuarantinedValue } from "../../../lib/store/quarantine.ts";
import { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";
import type { Alert, AlertSettings, OpenAlertQuery, OpenAlerts, Token } from "../../api/index.ts";
import { LIMITS } from "../../api/limits.ts";
import { isoTime } from "../../api/message-json.ts";
import { isAdmin } from "../auth/rights.ts";
import type { Sites } from "../auth/sites.ts";
import type { Directory } from "../clients/directory.ts";
import { announceChange, readCrew } from "../followers/leases.ts";
import { chunksInTurns, filterInTurns, mapInTurns } from "../in-turns.ts";
import { checkName, notFound, quote, Refusal } from "../problem.ts";
import { AuditedHash } from "../store/audited.ts";
import { quarantinedRefusal } from "../store/quarantined.ts";
import type { Store } from "../store/store.ts";
import { requireVersion } from "../versions.ts";
import { type Opened, OpenList } from "./open-list.ts";
import { CURRENT_MS } from "./rules.ts";
import { alertVersion, shownSettings, storedSettings } from "./settings.ts";
import { alertTopic, FORMAT_VERSION, identityOf, StoredAlerts } from "./stored.ts";
import { SILENT } from "./watches.ts";

export class Alerts {
  readonly #stored: StoredAlerts;
  readonly #open: OpenList;
  readonly #serial = createLimiter(1);

  constructor(
    private readonly store: Store,
    private readonly log: Log,
    private readonly sites: Sites,
    private readonly directory: Directory,
  ) {
    this.#stored = new StoredAlerts(store);
    this.#open = new OpenList(this.#stored);
  }

  /** As of the last listing. */
  quarantined(): string[] {
    return this.#stored.settings.quarantined();
  }

  async list(): Promise<Alert[]> {
    const alerts = await this.#describe(await this.#stored.settings.all());
    return alerts.sort((a, b) => Math.sign(b.open) - Math.sign(a.open));
  }

  /** Lists what is raised. A token sees only the alerts whose messages it may read. */
  async open(token: Token, { alert: only, limit = 1000 }: OpenAlertQuery): Promise<OpenAlerts> {
    const [all, site] = [await this.#open.read(), await this.sites.now(token)];
    const isShown = ({ alert, watch: { sender, heardAtMs } }: Opened): boolean =>
      (only === undefined || alert === only) &&
      (site?.has(sender, heardAtMs) ?? true) &&
      (isAdmin(token) || token.read.some((filter) => covers(filter, alertTopic(alert, sender))));
    const shown = await filterInTurns(all, isShown);
    const items = await mapInTurns(shown.slice(0, limit), ({ alert, watch }) => ({
      ...{ alert, from: watch.sender, topic: watch.topic },
      value: watch.subject === SILENT ? undefined : watch.value,
      since: isoTime(watch.sinceMs),
      raisedAt: isoTime(watch.raisedAtMs),
    }));
    return { items, total: shown.length };
  }

  /** Resolves once no follower uses the earlier settings. */
  async put(actor: string, name: string, settings: AlertSettings, ifMatch?: string): Promise<Alert> {
    checkName("an alert's name", name);
    const given = storedSettings(settings);
    const alert = await this.#serial(() => this.#store(actor, name, given, ifMatch));
    await announceChange(this.store);
    return (await this.#describe([[name, alert]]))[0] as Alert;
  }

  async remove(actor: string, name: string, ifMatch?: string): Promise<void> {
    const audited = new AuditedHash(this.store, this.#stored.settings, shownSettings);
    const existed = await audited.remove({ actor, action: "alert.remove" }, name, (present) =>
      requireVersion(ifMatch, present && alertVersion(present), name),
    );
    if (!existed) throw notFound("alert", name);
    await announceChange(this.store);
    await this.#stored.purge(name, this.directory);
  }

  async #store(
    actor: string,
    name: string,
    given: pb.Alert.$Properties,
    ifMatch?: string,
  ): Promise<pb.Alert> {
    const { store } = this;
    const { settings } = this.#stored;
    const { sealed, value: present } = await settings.inspect(name);
    if (sealed && !present) throw new QuarantinedValue(settings.key, name);
    requireVersion(ifMatch, present && alertVersion(present), name);
    if (!present && (await store.redis.hlen(settings.key)) >= LIMITS.alerts)
      throw new Refusal(409, "too_many", `there are ${LIMITS.alerts} alerts; remove one first`);
    const changes = changesBetween(present && shownSettings(present), shownSettings(new pb.Alert(given)));
    if (present && Object.keys(changes).length === 0) return present;
    // A crash may have cut short the removal of an earlier alert of this name.
    if (!present) await this.#stored.purge(name, this.directory);

    const nowMs = Date.now();
    const alert = new pb.Alert({
      ...given,
      version: FORMAT_VERSION,
      createdAtMs: present?.createdAtMs ?? nowMs,
      changedAtMs: present?.changedAtMs === nowMs ? nowMs + 1 : nowMs,
      cursor: toStored(await this.#start(given, nowMs)),
    });
    const write = new GuardedWrite()
      .ifEquals(settings.key, name, sealed)
      .set(settings.key, name, settings.seal(name, alert))
      .audit({ actor, action: present ? "alert.change" : "alert.add", target: name, changes });
    if (await write.commit(store)) return alert;
    const now = await settings.get(name);
    requireVersion(ifMatch, now && alertVersion(now), name);
    throw new Refusal(409, "conflict", `${quote(name)} was changed meanwhile; look at it, and try again`);
  }

  /** The recent log tells which senders there are, and which readings are over the threshold already. */
  async #start({ silentMs }: pb.Alert.$Properties, nowMs: number): Promise<Cursor> {
    if (!silentMs) return this.log.start(nowMs - CURRENT_MS);
    // Not "oldest", which reaches back through years of the archive.
    const ends = await Promise.all(this.store.partitions.map((partition) => this.log.of(partition).ends()));
    return ends.map(({ tail, seam }) => later(tail, seam));
  }

  async #describe(alerts: [name: string, alert: pb.Alert][]): Promise<Alert[]> {
    const { unfollowed } = await readCrew(this.store);
    const counts = new Map<string, number>();
    for await (const chunk of chunksInTurns(await this.#open.read()))
      for (const { alert } of chunk) counts.set(alert, (counts.get(alert) ?? 0) + 1);
    const described: Alert[] = [];
    for (const [name, alert] of alerts) {
      const { stored, damaged } = await this.#stored.progress.read(identityOf(name, alert));
      const [unreadable] = damaged.values();
      const error = unreadable
        ? quarantinedRefusal(unreadable).message
        : stored.find((it) => it?.error)?.error;
      const running = stored.every(Boolean) && unfollowed.length === 0;
      const note = running ? stored.find((it) => it?.note.length)?.note : undefined;
      const pauseReason = note && Buffer.from(note).toString();
      described.push({
        ...{ name, ...shownSettings(alert), open: counts.get(name) ?? 0, error, pauseReason },
        state: error ? "retrying" : pauseReason ? "paused" : running ? "running" : "starting",
        createdAt: isoTime(alert.createdAtMs),
        version: alertVersion(alert),
      });
    }
    return described;
  }
}
