import type { pb } from "../../proto/ts/server.ts";
import { beforeEntry, type Cursor, entryId, furthest, isBefore, type Point, START } from "./cursor.ts";
import type { Log } from "./log.ts";
import type { Entry } from "./partition-log.ts";
import { countAfter, readPiece } from "./pieces.ts";
import type { Selection } from "./selection.ts";

const PAGE_BYTES = 4 * 1024 * 1024;
/** A page that finds little returns after this long, so that no request runs for as long as the log is. */
const PAGE_MS = 500;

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
  /** Where this pass ends: the log's head, or going backwards, the point before what `since` wants. */
  end: Point;
  /** Going forwards, entries from this time on hold nothing that `until` wants. */
  idLimitMs: number;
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
  #endsKnown = false;

  constructor(
    private readonly log: Log,
    private readonly selection: Selection,
    cursor: Cursor,
    private readonly options: ScanOptions = {},
  ) {
    this.#points = [...cursor];
    this.#lanes = selection.partitions(log.store).map((partition) => ({
      partition,
      fetched: [],
      fetchCount: 1,
      exhausted: false,
      end: START,
      idLimitMs: 0,
    }));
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
        this.#endsKnown = false;
        return { records: page.records, more: false };
      }
      if (isFull(page) || (stepped && performance.now() > deadline))
        return { records: page.records, more: true };
      this.#take(lane, page);
    }
  }

  async #findEnds(): Promise<void> {
    if (this.#endsKnown) return;
    await Promise.all(this.#lanes.map((lane) => this.#findEnd(lane)));
    this.#endsKnown = true;
  }

  async #findEnd(lane: Lane): Promise<void> {
    const log = this.log.of(lane.partition);
    const { sinceMs, untilMs } = this.selection;
    lane.exhausted = false;
    if (this.options.newestFirst) {
      if (sinceMs > 0) lane.end = await log.startFor(sinceMs);
      return;
    }
    // In this order, so that the limit holds for every entry up to the head.
    lane.end = await log.head();
    lane.idLimitMs = await log.idLimitMs(untilMs);
  }

  #point({ partition }: Lane): Point {
    return this.#points[partition] ?? START;
  }

  async #fetch(lane: Lane): Promise<void> {
    const entries = await (this.options.newestFirst ? this.#fetchBackward(lane) : this.#fetchForward(lane));
    lane.fetched = entries;
    lane.exhausted = entries.length === 0;
    lane.fetchCount = countAfter(lane.fetchCount, entries);
  }

  #fetchBackward(lane: Lane): Promise<Entry[]> {
    const lastId = `(${entryId(lane.end)}`;
    return this.log.of(lane.partition).backward(entryId(this.#point(lane)), lastId, lane.fetchCount);
  }

  async #fetchForward(lane: Lane): Promise<Entry[]> {
    const { partition, fetchCount, end: head, idLimitMs } = lane;
    const point = this.#point(lane);
    if (!isBefore(point, head)) return [];
    const { entries, afterGap } = await readPiece(this.log.of(partition), point, head, fetchCount);
    if (afterGap) await this.#gap(lane, afterGap);
    else if (entries.length === 0) this.#points[partition] = head;
    return entries.filter(({ end }) => end.timeMs < idLimitMs);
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
    lane.records ??= this.selection.split(this.log.of(lane.partition).open(entry));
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
