import type { pb } from "../../proto/ts/server.ts";
import { beforeEntry, type Cursor, entryId, furthest, isBefore, type Point, START } from "./cursor.ts";
import type { Entry, Log } from "./log.ts";
import type { Selection } from "./selection.ts";

const FETCH_BYTES = 256 * 1024;
const FETCH_ENTRIES = 512;
const PAGE_BYTES = 4 * 1024 * 1024;
/** A page that finds little returns after this long, so that no request runs for as long as the log is. */
const PAGE_MS = 500;
/** An entry is written a little after its records were received. */
const COMMIT_SLACK_MS = 5000;

export class CursorTrimmed extends Error {
  /** `resume` is where reading can go on. */
  constructor(readonly resume: Cursor) {
    super("the log was trimmed past this cursor, so messages were missed");
  }
}

export interface ScanOptions {
  newestFirst?: boolean;
  /** Called when unread entries have been trimmed; reading then goes on. Without it, `next` throws CursorTrimmed. */
  onGap?: () => void;
}

interface Lane {
  partition: number;
  fetched: Entry[];
  /** The records of `fetched[0]`, once it has been opened. */
  records?: Buffer[];
  fetchCount: number;
  exhausted: boolean;
}

interface Page {
  records: pb.Record[];
  limit: number;
  bytes: number;
}

/** Reads the partitions' logs as one, merged by time. Each sender's messages stay in order. */
export class Scan {
  readonly #points: Point[];
  readonly #lanes: Lane[];
  #heads: Point[] | undefined;

  constructor(
    private readonly log: Log,
    private readonly selection: Selection,
    cursor: Cursor,
    private readonly options: ScanOptions = {},
  ) {
    this.#points = [...cursor];
    this.#lanes = selection
      .partitions(log.store)
      .map((partition) => ({ partition, fetched: [], fetchCount: 1, exhausted: false }));
  }

  get cursor(): Cursor {
    return [...this.#points];
  }

  get partitions(): number[] {
    return this.#lanes.map(({ partition }) => partition);
  }

  /** Reads up to where the log ended at the first call, or at the first since `more` was false. */
  async next(limit: number): Promise<{ records: pb.Record[]; more: boolean }> {
    const deadline = performance.now() + PAGE_MS;
    const page: Page = { records: [], limit, bytes: 0 };
    await this.#findEnds();
    for (let stepped = false; ; stepped = true) {
      const empty = this.#lanes.filter((lane) => lane.fetched.length === 0 && !lane.exhausted);
      if (empty.length > 0) await Promise.all(empty.map((lane) => this.#fetch(lane)));
      const lane = this.#foremost();
      if (!lane) {
        this.#heads = undefined;
        return { records: page.records, more: false };
      }
      if (isFull(page) || (stepped && performance.now() > deadline))
        return { records: page.records, more: true };
      this.#take(lane, page);
    }
  }

  async #findEnds(): Promise<void> {
    if (this.#heads || this.options.newestFirst) return;
    const heads: Point[] = [];
    await Promise.all(
      this.#lanes.map(async (lane) => {
        heads[lane.partition] = await this.log.head(lane.partition);
        lane.exhausted = false;
      }),
    );
    this.#heads = heads;
  }

  #point({ partition }: Lane): Point {
    return this.#points[partition] ?? START;
  }

  async #fetch(lane: Lane): Promise<void> {
    const { partition, fetchCount } = lane;
    const entries = this.options.newestFirst
      ? await this.log.backward(
          partition,
          entryId(this.#point(lane)),
          String(this.selection.sinceMs),
          fetchCount,
        )
      : await this.#fetchForward(lane);
    const bytes = entries.reduce((sum, { sealed }) => sum + sealed.length, 1);
    lane.fetched = entries;
    lane.exhausted = entries.length === 0;
    lane.fetchCount = Math.min(
      4 * fetchCount,
      FETCH_ENTRIES,
      Math.ceil((FETCH_BYTES * (entries.length || 1)) / bytes),
    );
  }

  async #fetchForward(lane: Lane): Promise<Entry[]> {
    const [point, head] = [this.#point(lane), this.#heads?.[lane.partition] ?? START];
    if (!isBefore(point, head)) return [];
    const entries = await this.log.forward(lane.partition, point, entryId(head), lane.fetchCount);
    // After a restore of Redis the sequence may fall, and then nothing that still exists was missed.
    const expected = point.records > 0 ? point.sequence : point.sequence + 1;
    const resume = entries[0] ? beforeEntry(entries[0].end) : head;
    if (resume.sequence >= expected) await this.#gap(lane, resume);
    else if (entries.length === 0) this.#points[lane.partition] = head;
    // Stopping short of a hole leaves it for the next fetch to report.
    const stop = entries.findIndex(
      ({ end }, index) =>
        end.sequence !== resume.sequence + 1 + index ||
        end.timeMs >= this.selection.untilMs + COMMIT_SLACK_MS,
    );
    return stop < 0 ? entries : entries.slice(0, stop);
  }

  async #gap({ partition }: Lane, resume: Point): Promise<void> {
    this.#points[partition] = resume;
    if (this.options.onGap) return this.options.onGap();
    throw new CursorTrimmed(furthest(this.cursor, await this.log.start("oldest")));
  }

  #foremost(): Lane | undefined {
    const sign = this.options.newestFirst ? -1 : 1;
    let [best, bestTime]: [Lane | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
    for (const lane of this.#lanes) {
      const entry = lane.fetched[0];
      if (entry && sign * entry.end.timeMs < bestTime) [best, bestTime] = [lane, sign * entry.end.timeMs];
    }
    return best;
  }

  /** Moves the lane through its first entry, or as far as the page has room. */
  #take(lane: Lane, page: Page): void {
    const entry = lane.fetched[0] as Entry;
    const { newestFirst } = this.options;
    lane.records ??= this.selection.split(this.log.open(lane.partition, entry));
    const { records } = lane;
    const point = this.#point(lane);
    const [first, last] = newestFirst ? [records.length, 0] : [0, records.length];
    const within = point.records > 0 && entryId(point) === entryId(entry.end);
    let before = within ? Math.min(point.records, records.length) : first;
    while (before !== last && !isFull(page)) {
      const encoded = records[newestFirst ? --before : before++] as Buffer;
      const record = this.selection.pick(encoded);
      if (!record) continue;
      page.records.push(record);
      page.bytes += encoded.length;
    }
    if (before !== last) {
      this.#points[lane.partition] = { ...entry.end, records: before };
      return;
    }
    this.#points[lane.partition] = newestFirst ? beforeEntry(entry.end) : entry.end;
    lane.fetched.shift();
    lane.records = undefined;
  }
}

function isFull({ records, limit, bytes }: Page): boolean {
  return records.length >= limit || bytes >= PAGE_BYTES;
}

/** Where a newest-first scan begins, so as not to read what came long after `untilMs`. */
export function newestStart(log: Log, { untilMs }: Selection): Promise<Cursor> {
  return log.start(Number.isFinite(untilMs) ? untilMs + COMMIT_SLACK_MS : "now");
}
