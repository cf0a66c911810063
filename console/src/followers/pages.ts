import type { Cursor } from "../../../lib/log/cursor.ts";
import type { Log } from "../../../lib/log/log.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import type { Job } from "./job.ts";

interface Page {
  records: pb.Record[];
  cursor: Cursor;
  more: boolean;
  /** The log was trimmed of entries that should have been in it. */
  gap: boolean;
}

/** A follower's read of the log. In a backlog it reads one page ahead, while the job is at work on the last. */
export class Pages {
  readonly #scan: Scan;
  #ahead: Promise<Page> | undefined;
  #gap = false;

  constructor(
    log: Log,
    private readonly watch: Watch,
    private readonly job: Pick<Job, "filter" | "batchMessages">,
    partitions: number[],
    from: Cursor,
  ) {
    const onGap = (): void => {
      this.#gap = true;
    };
    this.#scan = new Scan(log, new Selection({ filter: job.filter }), from, { onGap, watch, partitions });
  }

  /** After an error, this object is of no more use. */
  async next(): Promise<Page> {
    const page = await (this.#ahead ?? this.#read());
    this.#ahead = page.more ? this.#read() : undefined;
    // The next call gets its error, if there is a next call.
    this.#ahead?.catch(() => {});
    return page;
  }

  /** To be called only after a page without `more`. */
  wait(timeoutMs: number, signal: AbortSignal): Promise<void> {
    return this.watch.wait(this.#scan, timeoutMs, signal);
  }

  async #read(): Promise<Page> {
    this.#gap = false;
    const { records, more } = await this.#scan.next(this.job.batchMessages);
    return { records, more, cursor: this.#scan.cursor, gap: this.#gap };
  }
}
