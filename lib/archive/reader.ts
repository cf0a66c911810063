// Reads the archive as if it were the older part of the log.
import { beforeEntry, isBefore, missesBetween, type Point, START } from "../log/cursor.ts";
import type { Records } from "../log/entry-records.ts";
import type { OlderLog } from "../log/older-log.ts";
import type { Piece } from "../log/pieces.ts";
import type { Selection } from "../log/selection.ts";
import { addon, type Selected } from "./addon.ts";
import type { Archive, Snapshot } from "./archive.ts";
import { listOf, type Session, select } from "./database.ts";
import { endOf, idsAfter, overlap, type Span, spanFrom, startOf } from "./rows.ts";
import { entryAt, TRUSTED_MS, Window, Windows } from "./windows.ts";

/** Beyond this many senders in a partition, it is quicker to open every chunk than to pick theirs. */
const MOST_SENDERS = 200;
/** The archive is read in place of the log for this many senders, or for a quarter of a partition's. */
const FEW_SENDERS = 4;
const SPANS_PER_READ = { broad: 32, narrow: 256 };
const MOST_PROBES = 4096;
const MESSAGE_BYTES = 128;
/** What a chunk costs to fetch and open, in bytes that cost as much. */
const CHUNK_COST_BYTES = 1024;
const NOTHING: Selected = { records: Buffer.alloc(0), places: new Float64Array(), whole: true };

/** The first entry that lies wholly or partly after `point` has at least this id. */
const nextEntry = (point: Point): Point =>
  point.records > 0 ? point : { ...point, sequence: point.sequence + 1 };

export class ArchiveReader implements OlderLog {
  readonly #windows = new Windows();
  readonly #epochs: { epoch: number; readAtMs: number }[] = [];

  constructor(private readonly archive: Archive) {}

  before(partition: number, timeMs: number): Promise<{ point: Point; isOldest: boolean }> {
    return this.archive.read(async ({ session, part }) => {
      const rest = `WHERE part = ? AND end_ms < ? ORDER BY end_ms DESC, end_sequence DESC LIMIT 1`;
      const [earlier] = await select(session, "spans", rest, partition, Math.max(0, timeMs));
      // The last entry of that span may have taken records after `timeMs`.
      if (earlier) return { point: beforeEntry(endOf(earlier)), isOldest: false };
      const first = await spanFrom(session, partition, START);
      return { point: first ? startOf(first) : endOf(part(partition)), isOldest: true };
    });
  }

  after(partition: number, timeMs: number): Promise<Point> {
    return this.archive.read(async ({ session, part }) =>
      endOf(
        (await spanFrom(session, partition, { ...START, timeMs: Math.max(0, timeMs) })) ?? part(partition),
      ),
    );
  }

  async timeAfter(partition: number, point: Point): Promise<number> {
    const span = await this.archive.read(({ session }) => spanFrom(session, partition, nextEntry(point)));
    return Math.max(point.timeMs, span?.first_ms ?? 0);
  }

  shortcuts(partitions: number[], selection: Selection): Promise<Point[]> {
    return this.archive.read(async (snapshot) => {
      const ends: Point[] = [];
      for (const partition of partitions) {
        const catalog = await snapshot.catalog(partition);
        const few = Math.min(Math.max(FEW_SENDERS, catalog.senders / 4), MOST_SENDERS);
        const isNarrow = selection.captured || catalog.sendersOf(selection.filter, selection.from, few);
        ends.push(isNarrow ? endOf(snapshot.part(partition)) : START);
      }
      return ends;
    });
  }

  async read(
    partition: number,
    point: Point,
    selection: Selection,
    newestFirst: boolean,
  ): Promise<Piece<Records>> {
    const key = JSON.stringify([partition, newestFirst, selection.from, selection.wanted]);
    const cached = this.#windows.find(key, point);
    const known = this.#epochs[partition];
    if (cached && cached.epoch === known?.epoch && performance.now() < known.readAtMs + TRUSTED_MS)
      return { entries: cached.entriesAt(point) };
    const readAtMs = performance.now();
    return this.archive.read(async (snapshot) => {
      const { epoch } = snapshot.part(partition);
      this.#epochs[partition] = { epoch, readAtMs };
      if (cached?.epoch === epoch) return { entries: cached.entriesAt(point) };
      if (cached) this.#windows.remove(cached);
      const found = await this.#unpack(snapshot, partition, point, selection, newestFirst);
      if (!("selected" in found)) return { entries: [], afterGap: found.afterGap };
      const window = new Window(key, epoch, newestFirst, point, found.to, found.selected);
      this.#windows.add(window);
      return { entries: window.entriesAt(point) };
    });
  }

  async #unpack(
    snapshot: Snapshot,
    partition: number,
    point: Point,
    selection: Selection,
    newestFirst: boolean,
  ): Promise<{ to: Point; selected: Selected } | { afterGap?: Point }> {
    const { session } = snapshot;
    const from = newestFirst ? point : nextEntry(point);
    const end = endOf(snapshot.part(partition));
    const oldest = await spanFrom(session, partition, START);
    const start = oldest ? startOf(oldest) : end;
    if (newestFirst ? !isBefore(start, point) : !isBefore(point, end)) return {};
    const first = await spanFrom(session, partition, from);
    const resume = first ? startOf(first) : end;
    if (!newestFirst && isBefore(point, resume) && missesBetween(point, resume)) return { afterGap: resume };

    const senders = (await snapshot.catalog(partition)).sendersOf(
      selection.filter,
      selection.from,
      MOST_SENDERS,
    );
    const most = senders
      ? Math.min(SPANS_PER_READ.narrow, Math.ceil(MOST_PROBES / senders.length))
      : SPANS_PER_READ.broad;
    const reach = await (newestFirst
      ? reachBack(partition, point, first, start)
      : reachForward(session, partition, first, end));
    const conditions = [reach.ids, ...(selection.captured ? [overlap(selection.captured)] : [])];
    const rest = `WHERE ${conditions.join(" AND ")} ORDER BY id ${newestFirst ? "DESC" : ""} LIMIT ${most}`;
    const spans = senders?.length === 0 ? [] : await select(session, "spans", rest);
    const bytes = this.#windows.nextBytes;
    const { ids, last } = await pickChunks(session, spans, senders, selection, bytes);
    const window = { from, newestFirst, bytes, messages: Math.ceil(bytes / MESSAGE_BYTES) };
    const selected =
      ids.length > 0 ? await addon().select(await snapshot.chunks(ids), selection.wanted, window) : NOTHING;

    if (!selected.whole) {
      const entry = entryAt(selected.places, -1);
      return { selected, to: newestFirst ? beforeEntry(entry) : entry };
    }
    const stop = last !== spans.at(-1) || spans.length === most ? last : undefined;
    return { selected, to: stop ? (newestFirst ? startOf : endOf)(stop) : reach.to };
  }
}

/** The spans that one read may take, as SQL, and where they end. */
interface Reach {
  ids: string;
  to: Point;
}

/** It ends before the next gap, which the read after it reports. */
async function reachForward(
  session: Session,
  partition: number,
  first: Span | undefined,
  end: Point,
): Promise<Reach> {
  const beyond = idsAfter(partition + 1);
  const firstId = first?.id ?? beyond;
  const gaps = `WHERE gap = 1 AND id > ${firstId} AND id < ${beyond} ORDER BY id LIMIT 1`;
  const [gap] = await select(session, ["spans", "id"], gaps);
  const [last] = gap ? await select(session, "spans", "WHERE id < ? ORDER BY id DESC LIMIT 1", gap.id) : [];
  return { ids: `id >= ${firstId} AND id < ${gap?.id ?? beyond}`, to: last ? endOf(last) : end };
}

function reachBack(partition: number, point: Point, first: Span | undefined, start: Point): Reach {
  const beyond = first ? first.id + Number(isBefore(startOf(first), point)) : idsAfter(partition + 1);
  return { ids: `id > ${idsAfter(partition)} AND id < ${beyond}`, to: start };
}

/** The senders' chunks in as many whole spans as fill a window, and the last of those spans. */
async function pickChunks(
  session: Session,
  spans: Span[],
  senders: number[] | undefined,
  { captured }: Selection,
  bytes: number,
): Promise<{ ids: number[]; last?: Span }> {
  const conditions = [
    ...(senders ? [`sender IN ${listOf(senders)}`] : []),
    ...(captured ? [overlap(captured)] : []),
  ];
  const ids: number[] = [];
  let room = bytes;
  // A short read needs the first span or two, so they are looked at a few at a time.
  for (let [at, count] = [0, 1]; at < spans.length; at += count, count *= senders ? 4 : 1) {
    const group = spans.slice(at, at + count);
    const where = [`span IN ${listOf(group.map(({ id }) => id))}`, ...conditions].join(" AND ");
    const rows = await select(session, ["chunks", "id", "span", "plain_bytes"], `WHERE ${where}`);
    for (const span of group) {
      for (const row of rows) {
        if (row.span !== span.id) continue;
        ids.push(row.id);
        room -= row.plain_bytes + CHUNK_COST_BYTES;
      }
      if (room <= 0) return { ids, last: span };
    }
  }
  return { ids, last: spans.at(-1) };
}
