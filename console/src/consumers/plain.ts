import { formatCursor, fromStored } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import type { Selection } from "../../../lib/log/selection.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { MessagePage } from "../../api/index.ts";
import { nextPage, requireCursor } from "../log/pages.ts";
import { advanced, SAVE_INTERVAL_MS, withinLog } from "./cursors.ts";
import type { ConsumerRecords, Identity } from "./records.ts";

/** A consumer that is only a stored cursor: every reader gets all that lies after it. */
export class PlainConsumer {
  readonly #identity: Identity;

  constructor(
    private readonly log: Log,
    private readonly watch: Watch,
    private readonly records: ConsumerRecords,
    name: string,
    private readonly stored: pb.Consumer,
    private readonly selection: Selection,
  ) {
    this.#identity = { name, createdAtMs: stored.createdAtMs };
  }

  async read(limit: number, waitMs: number, signal: AbortSignal): Promise<MessagePage> {
    const { log, watch, stored, selection } = this;
    const deadline = performance.now() + waitMs;
    const scan = new Scan(log, selection, fromStored(stored.cursor), { watch });
    let [saved, saveAtMs] = [formatCursor(scan.cursor), 0];
    for (;;) {
      const page = { ...(await nextPage(scan, limit)), cursor: formatCursor(scan.cursor) };
      if (page.items.length > 0) return page;
      const over = performance.now() >= deadline || signal.aborted;
      // With nothing to acknowledge, a consumer of a quiet topic would otherwise fall off the log's end.
      if (page.cursor !== saved && (over || performance.now() >= saveAtMs)) {
        await this.records.update(this.#identity, (consumer) => advanced(consumer, scan.cursor));
        [saved, saveAtMs] = [page.cursor, performance.now() + SAVE_INTERVAL_MS];
      }
      if (over) return page;
      const wakeAtMs = page.cursor === saved ? deadline : Math.min(deadline, saveAtMs);
      if (!page.more) await watch.wait(scan, Math.max(0, wakeAtMs - performance.now()), signal);
    }
  }

  async acknowledge(text: string): Promise<void> {
    const to = await withinLog(this.log, requireCursor(text, this.log.store.partitions.length));
    await this.records.update(this.#identity, (consumer) => advanced(consumer, to));
  }
}
