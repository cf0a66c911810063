import type { pb } from "../../proto/ts/server.ts";
import { nextTurn } from "../service/turns.ts";
import { beforeEntry, type Cursor, entryId, furthest, isBefore, type Point, START } from "./cursor.ts";
import { EntryRecords } from "./entry-records.ts";
import type { Log } from "./log.ts";
import { countAfter, type Piece, readPiece } from "./pieces.ts";
import type { Selection } from "./selection.ts";
import type { Watch } from "./watch.ts";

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
  /** Only these, of those that the selection needs. */
  partitions?: number[];
  /** Going forwards, reads through what this shares with other scans, and keeps no entry between pages. */
  watch?: Watch;
  /** A page ends with the record that brings it to this size. */
  pageBytes?: number;
}

interface Lane {
  partition: number;
  fetched: EntryRecords[];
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
  roomBytes: number;
  /** It ends before a gap, which the next page reports. */
  atGap?: boolean;
}

/** Reads the partitions' logs as one, merged by time. Each sender's messages stay in order. */
export class Scan {
  readonly #points: Point[];
  readonly #lanes: Lane[];
  #endsKnown = false;
  #firstPass = true;

  constructor(
    private readonly log: Log,
    private readonly selection: Selection,
    cursor: Cursor,
    private readonly options: ScanOptions = {},
  ) {
    this.#points = [...cursor];
    const wanted = selection.partitions(log.store).filter((at) => options.partitions?.includes(at) ?? true);
    this.#lanes = wanted.map((partition) => ({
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
    const { watch, pageBytes = PAGE_BYTES } = this.options;
    const page: Page = { records: [], limit, roomBytes: pageBytes };
    try {
      if (!this.#endsKnown) await Promise.all(this.#lanes.map((lane) => this.#findEnd(lane)));
      this.#firstPass = false;
      // After the ends are found, or a client that came since would have its first messages passed over for good.
      const { restriction } = this.selection;
      if (restriction) await restriction.refresh();
      this.#endsKnown = await this.#fill(page);
      return { records: page.records, more: this.#endsKnown };
    } finally {
      if (watch) for (const lane of this.#lanes) lane.fetched = [];
    }
  }

  /** Gives false at the end of the pass. */
  async #fill(page: Page): Promise<boolean> {
    const deadline = performance.now() + PAGE_MS;
    for (let taken: Lane | undefined; ; ) {
      const turn = nextTurn();
      if (turn) await turn;
      const fetching = taken ? this.#refill(taken, page) : this.#refillAll(page);
      if (fetching) await fetching;
      if (page.atGap) return true;
      const lane = this.#foremost();
      if (!lane) return false;
      if (isFull(page) || (taken && (turn || fetching) && performance.now() > deadline)) return true;
      this.#take(lane, page);
      taken = lane;
    }
  }

  #refillAll(page: Page): Promise<unknown> | undefined {
    const fetches = this.#lanes.flatMap((lane) => this.#refill(lane, page) ?? []);
    return fetches.length > 0 ? Promise.all(fetches) : undefined;
  }

  async #findEnd(lane: Lane): Promise<void> {
    const { partition } = lane;
    const { newestFirst, watch } = this.options;
    const { sinceMs, untilMs } = this.selection;
    const log = this.log.of(partition);
    lane.exhausted = false;
    if (newestFirst) {
      if (sinceMs > 0) lane.end = await log.startFor(sinceMs);
      return;
    }
    // The first pass asks Redis, so that it finds every message whose receipt came before it began.
    const known = this.#firstPass ? undefined : watch?.knownHead(partition);
    // In this order, so that the limit holds for every entry up to the head.
    lane.end = known ?? (await (watch ? watch.readHead(partition) : log.head()));
    lane.idLimitMs = Number.isFinite(untilMs) ? await log.idLimitMs(untilMs) : untilMs;
  }

  #point({ partition }: Lane): Point {
    return this.#points[partition] ?? START;
  }

  /** Gives a promise only if it must ask Redis. */
  #refill(lane: Lane, page: Page): Promise<void> | undefined {
    if (lane.fetched.length > 0 || lane.exhausted) return undefined;
    const { newestFirst, watch } = this.options;
    const point = this.#point(lane);
    lane.exhausted = !newestFirst && !isBefore(point, lane.end);
    if (lane.exhausted) return undefined;
    const piece = watch ? watch.cache.read(this.log.of(lane.partition), point, lane.end) : this.#fetch(lane);
    const load = (got: Piece<EntryRecords>) => this.#load(lane, got, page);
    return piece instanceof Promise ? piece.then(load) : load(piece);
  }

  async #fetch(lane: Lane): Promise<Piece<EntryRecords>> {
    const [log, point, count] = [this.log.of(lane.partition), this.#point(lane), lane.fetchCount];
    lane.fetchCount = countAfter(count);
    const { entries, afterGap }: Piece = this.options.newestFirst
      ? { entries: await log.backward(entryId(point), `(${entryId(lane.end)}`, count) }
      : await readPiece(log, point, lane.end, count);
    return { entries: entries.map((entry) => new EntryRecords(log, entry)), afterGap };
  }

  #load(lane: Lane, { entries, afterGap }: Piece<EntryRecords>, page: Page): Promise<never> | undefined {
    const { newestFirst, onGap } = this.options;
    // Throwing now would lose the records that the cursor has passed.
    if (afterGap && !onGap && page.records.length > 0) {
      page.atGap = true;
      return undefined;
    }
    lane.fetched = newestFirst ? entries : entries.filter(({ end }) => end.timeMs < lane.idLimitMs);
    lane.exhausted = lane.fetched.length === 0;
    if (!newestFirst && entries.length === 0) this.#points[lane.partition] = lane.end;
    if (!afterGap) return undefined;
    this.#points[lane.partition] = afterGap;
    return onGap ? void onGap() : this.#failAtGap();
  }

  async #failAtGap(): Promise<never> {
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
    const entry = lane.fetched[0] as EntryRecords;
    const { newestFirst } = this.options;
    const records = this.selection.mayWant(entry) ? entry.encoded : [];
    const point = this.#point(lane);
    const [first, last] = newestFirst ? [records.length, 0] : [0, records.length];
    const within = point.records > 0 && entryId(point) === entryId(entry.end);
    let before = within ? Math.min(point.records, records.length) : first;
    while (before !== last && !isFull(page)) {
      const index = newestFirst ? --before : before++;
      const record = this.selection.pick(entry, index);
      if (!record) continue;
      page.records.push(record);
      page.roomBytes -= records[index]?.length ?? 0;
    }
    if (before !== last) {
      this.#points[lane.partition] = { ...entry.end, records: before };
      return;
    }
    this.#points[lane.partition] = newestFirst ? beforeEntry(entry.end) : entry.end;
    lane.fetched.shift();
  }
}

function isFull({ records, limit, roomBytes }: Page): boolean {
  return records.length >= limit || roomBytes <= 0;
}
