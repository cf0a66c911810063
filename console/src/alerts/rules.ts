// When an alert is raised and cleared. Nothing here does I/O or reads a clock. docs/alerts.md has the same in words.
import type { pb } from "../../../proto/ts/server.ts";
import { covers } from "../../../proto/ts/topics.ts";
import { Ages } from "./ages.ts";
import type { Listening } from "./hearing.ts";
import { SILENT, sourceOf, type Watch, type Watches } from "./watches.ts";

/** An older reading says nothing about now. */
export const CURRENT_MS = 5 * 60_000;
/** Frequent outages must not put off a long silence for ever, so the wait after one is no longer than this. */
const LONGEST_GRACE_MS = 10 * 60_000;

export interface Now {
  wallMs: number;
  /** On the listening clock. */
  clockMs: number;
}

export type Horizon = Pick<Listening, "confirmedMs" | "resumedMs">;

export interface Rule {
  /** Whether a watch from before an edit still stands. */
  keeps(watch: Watch): boolean;
  read(record: pb.Record, now: Now): void;
  /** What time alone asks for a watch that is not raised, once every message up to `horizon` has been read. */
  due(watch: Watch, horizon: Horizon): "raise" | "store" | undefined;
}

type NumbersIn = (payload: Uint8Array) => Map<string, number>;

export function ruleOf(alert: pb.Alert, watches: Watches, numbersIn: NumbersIn): Rule {
  return alert.silentMs > 0 ? new Silence(alert, watches) : new Threshold(alert, watches, numbersIn);
}

/** After an edit the recent log is read again, some of which a watch has seen. */
function isKnown(alert: pb.Alert, watch: Watch | undefined, { receivedAtMs }: pb.Record): boolean {
  return watch !== undefined && receivedAtMs < alert.changedAtMs && receivedAtMs <= watch.heardAtMs;
}

class Threshold implements Rule {
  readonly #subject: string;
  readonly #ages = new Ages();

  constructor(
    private readonly alert: pb.Alert,
    private readonly watches: Watches,
    private readonly numbersIn: NumbersIn,
  ) {
    this.#subject = `${alert.below ? "below" : "above"} ${alert.field}`;
  }

  keeps({ subject, topic, value }: Watch): boolean {
    return subject === this.#subject && covers(this.alert.filter, topic) && this.#crosses(value);
  }

  read(record: pb.Record, { wallMs, clockMs }: Now): void {
    const { alert, watches } = this;
    const { sender, receivedAtMs, content } = record;
    const value = content?.payload?.length ? this.numbersIn(content.payload).get(alert.field) : undefined;
    if (value === undefined) return;
    const [subject, topic] = [this.#subject, content?.topic ?? ""];
    const source = sourceOf(subject, sender, topic);
    const ageMs = this.#ages.of(source, record);
    const takenAtMs = Math.max(0, receivedAtMs - ageMs);
    let watch = watches.get(source);
    if (isKnown(alert, watch, record)) return;
    // A backlog can only end a crossing, and only with a reading that is newer than the last one that was current.
    const isBacklog = ageMs > CURRENT_MS;
    if (isBacklog && (!watch || takenAtMs <= watch.heardAtMs || this.#crosses(value))) return;

    if (!this.#crosses(value)) {
      if (watch) watches.end(Object.assign(watch, { value }));
      return;
    }
    watch ??= watches.begin({
      ...{ subject, sender, topic, value, sinceMs: takenAtMs, heardAtMs: receivedAtMs },
      clockMs: clockMs - Math.max(0, wallMs - takenAtMs),
    });
    if (!watch) return;
    Object.assign(watch, { value, heardAtMs: receivedAtMs });
    // While it catches up, the log may yet show that this is long over. If it does not, `due` raises it.
    const isNews = receivedAtMs >= alert.changedAtMs && wallMs - receivedAtMs <= CURRENT_MS;
    if (!watch.raisedAtMs && isNews && takenAtMs - watch.sinceMs >= alert.forMs) watches.raise(watch, wallMs);
  }

  due({ clockMs }: Watch, { confirmedMs, resumedMs }: Horizon): "raise" | undefined {
    return confirmedMs >= Math.max(resumedMs, clockMs + this.alert.forMs) ? "raise" : undefined;
  }

  #crosses(value: number): boolean {
    return this.alert.below ? value < this.alert.threshold : value > this.alert.threshold;
  }
}

/** A sender that keeps talking costs no write. When it was last heard is stored only once it has paused. */
class Silence implements Rule {
  constructor(
    private readonly alert: pb.Alert,
    private readonly watches: Watches,
  ) {}

  keeps({ subject, topic }: Watch): boolean {
    return subject === SILENT && covers(this.alert.filter, topic);
  }

  read(record: pb.Record, { clockMs }: Now): void {
    const { watches } = this;
    const { sender, receivedAtMs } = record;
    const watch = watches.get(sender);
    if (isKnown(this.alert, watch, record)) return;
    const heard = {
      topic: record.content?.topic ?? "",
      sinceMs: receivedAtMs,
      heardAtMs: receivedAtMs,
      clockMs,
    };
    if (watch && !watch.raisedAtMs) {
      if (!watch.talking) watches.store(watch);
      Object.assign(watch, heard).talking = true;
      return;
    }
    if (watch) watches.end(watch);
    watches.begin({ ...heard, subject: SILENT, sender, value: 0 });
  }

  due({ clockMs, talking }: Watch, { confirmedMs, resumedMs }: Horizon): "raise" | "store" | undefined {
    const { silentMs } = this.alert;
    const quietMs = confirmedMs - clockMs;
    // A device without an outbox may have missed its turn in an outage, and must be given another.
    if (quietMs >= silentMs && confirmedMs >= resumedMs + Math.min(silentMs, LONGEST_GRACE_MS))
      return "raise";
    return talking && quietMs >= Math.min(silentMs / 2, LONGEST_GRACE_MS) ? "store" : undefined;
  }
}
