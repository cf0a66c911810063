// What Redis holds for the alerts, as both the console and the followers see it.
import { fromStored } from "../../../lib/log/cursor.ts";
import { nextTurn } from "../../../lib/service/turns.ts";
import { GuardedWrite } from "../../../lib/store/guarded-write.ts";
import { SealedHash } from "../../../lib/store/sealed-hash.ts";
import constants from "../../../proto/constants.json" with { type: "json" };
import { consoleKeys } from "../../../proto/ts/redis.ts";
import { pb } from "../../../proto/ts/server.ts";
import { isoTime } from "../../api/message-json.ts";
import type { Directory } from "../clients/directory.ts";
import type { Identity } from "../followers/job.ts";
import { ProgressStore } from "../followers/progress.ts";
import type { Store } from "../store/store.ts";
import { Roster } from "./roster.ts";
import { type Notice, noticeOf } from "./watches.ts";

export const FORMAT_VERSION = 1;
const ID_PREFIX = "alert:";

/** Each edit makes another follower, which inherits the watches and not the cursor. */
export function identityOf(name: string, { changedAtMs, cursor }: pb.Alert): Identity {
  return { id: ID_PREFIX + name, createdAtMs: changedAtMs, revision: 1, start: fromStored(cursor) };
}

export function alertTopic(name: string, sender: string): string {
  return `${constants.alertsTopic}/${name}/${sender}`;
}

export function messageOf(name: string, notice: Notice, roster: Roster): pb.Content.$Properties {
  const { state, sender, topic, value, sinceMs, reason } = notice;
  return {
    topic: alertTopic(name, sender),
    payload: Buffer.from(JSON.stringify({ state, topic, value, since: isoTime(sinceMs), reason })),
    contentType: "application/json",
    capturedAtMs: roster.dateOf(notice),
  };
}

/** The fields of all but the settings begin with `NAME/PARTITION`. */
export class StoredAlerts {
  readonly settings: SealedHash<pb.Alert, pb.Alert.$Properties>;
  /** The watches that are raised. They are apart, so that listing them need not read the rest. */
  readonly open: SealedHash<pb.AlertWatch, pb.AlertWatch.$Properties>;
  readonly waiting: SealedHash<pb.AlertWatch, pb.AlertWatch.$Properties>;
  readonly clocks: SealedHash<pb.AlertClock, pb.AlertClock.$Properties>;
  readonly progress: ProgressStore;

  constructor(readonly store: Store) {
    this.settings = new SealedHash(store, consoleKeys.alerts, pb.Alert);
    this.open = new SealedHash(store, consoleKeys.openAlerts, pb.AlertWatch);
    this.waiting = new SealedHash(store, consoleKeys.alertWatches, pb.AlertWatch);
    this.clocks = new SealedHash(store, consoleKeys.alertClocks, pb.AlertClock);
    this.progress = new ProgressStore(store);
  }

  /** Those that have had a follower, whether or not they still exist. */
  async followed(): Promise<string[]> {
    const ids = await this.progress.ids();
    return ids.filter((id) => id.startsWith(ID_PREFIX)).map((id) => id.slice(ID_PREFIX.length));
  }

  /** Clears and forgets all that an alert had, unless it exists. Several processes may do so at once. */
  async purge(name: string, directory: Directory): Promise<void> {
    const { store, open, waiting } = this;
    const roster = new Roster(directory);
    const unlessItExists = () => new GuardedWrite().ifEquals(consoleKeys.alerts, name, undefined);
    for (const { key } of [open, waiting]) {
      for await (const pairs of store.scan(key, `${name}/*`)) {
        if (key === open.key && pairs.length > 0) await roster.refresh();
        const write = unlessItExists();
        for (const [field, sealed] of new Map(pairs)) {
          await nextTurn();
          write.ifExists(key, field).delete(key, field);
          const watch = key === open.key && open.open(field, sealed);
          if (watch) write.publish(messageOf(name, noticeOf("cleared", watch, "alert_removed"), roster));
        }
        if (pairs.length === 0 || (await write.commit(store))) continue;
        // Another process came first, or the alert was added again.
        if (!(await store.redis.hexists(consoleKeys.alerts, name))) await this.purge(name, directory);
        return;
      }
    }
    // The progress goes last, since it is what tells the followers that a crash has left work here.
    const write = unlessItExists();
    for (const key of [consoleKeys.alertClocks, consoleKeys.alertWrites])
      for (const partition of store.partitions) write.delete(key, `${name}/${partition}`);
    this.progress.delete(write, ID_PREFIX + name);
    await write.commit(store);
  }
}
