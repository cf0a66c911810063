// Sums up numeric fields in steps of capture time. Whole hours come from the summaries, and the rest from messages.
import { DAY_MS, HOUR_MS } from "../service/duration.ts";
import { nextTurn } from "../service/turns.ts";
import { addon, type Chunk } from "./addon.ts";
import type { Archive, Snapshot } from "./archive.ts";
import type { Name } from "./catalog.ts";
import { type Cell, ceilTo, entryOf, floorTo, fromRows, inBatches, Steps } from "./cells.ts";
import { listOf, select } from "./database.ts";
import { openDay } from "./hours.ts";
import { openSpans } from "./merge.ts";
import { groupsOf, overlap, partitionOfId, type Times } from "./rows.ts";
import type { Scope } from "./scope.ts";
import {
  checkSteps,
  chooseRange,
  findTopics,
  PastLimit,
  type Range,
  readTimes,
  type WrongClock,
  wrongClocksOf,
} from "./series-range.ts";
import type { Unarchived } from "./unarchived.ts";

const SENDERS_PER_READ = 100;
const DAYS_PER_READ = 500;
/** Fetching and opening a chunk costs as much as this many of its messages. */
const CHUNK_COST = 20;

export interface SeriesQuestion extends Partial<Range> {
  field?: string;
  limits: Record<PastLimit["limit"], number>;
  signal?: AbortSignal;
}

export interface SeriesAnswer extends Range {
  /** By topic, and then by field. */
  topics: Map<string, Map<string, Steps>>;
  wrongClocks: WrongClock[];
  completeUntilMs?: number;
}

/** Stored chunks whose messages of some range must be opened. */
interface Search extends Times {
  where: string;
}

class Calculation {
  readonly topics: SeriesAnswer["topics"] = new Map();
  #rows = 0;

  constructor(
    private readonly archive: Archive,
    private readonly snapshot: Snapshot,
    private readonly scope: Scope,
    private readonly question: SeriesQuestion,
    readonly range: Range,
  ) {}

  /** In the log's order, so that of readings captured at once the last to arrive is `last`. */
  async run(names: Name[], recent: Chunk[]): Promise<this> {
    const { sinceMs, untilMs, stepMs } = this.range;
    const hours = { sinceMs: ceilTo(sinceMs, HOUR_MS), untilMs: floorTo(untilMs, HOUR_MS) };
    const hasHours = stepMs % HOUR_MS === 0 && hours.sinceMs < hours.untilMs;
    const edges = hasHours
      ? [
          { sinceMs, untilMs: hours.sinceMs },
          { sinceMs: hours.untilMs, untilMs },
        ]
      : [this.range];
    const searches = await this.#plan(
      names,
      edges.filter((edge) => edge.sinceMs < edge.untilMs),
    );
    if (hasHours) await this.#addHours(names, hours);
    for (const search of searches) await this.#addStored(search);
    const overlapping = recent.filter(({ firstMs, lastMs }) => lastMs >= sinceMs && firstMs < untilMs);
    for (const batch of inBatches(overlapping, ({ plainBytes }) => plainBytes))
      await this.#addChunks(
        batch.map(({ data }) => data),
        this.range,
      );
    return this;
  }

  /** The closed chunks of the ranges that no summary covers, and the open ones, which are in no summary yet. */
  async #plan(names: Name[], edges: Times[]): Promise<Search[]> {
    const { session, catalog, part } = this.snapshot;
    const senders = new Map<number, Set<number>>();
    for (const { id, sender } of names) {
      const senderId = (await catalog(partitionOfId(id))).idOf(sender);
      if (senderId) entryOf(senders, partitionOfId(id), () => new Set()).add(senderId);
    }
    const searches: Search[] = [];
    let room = this.question.limits.messages;
    for (const [partition, ids] of senders) {
      const open = (await openSpans(session, part(partition))).map(({ id }) => id);
      const kinds = edges.map((times): [Times, string] => [times, "closed = 1"]);
      if (open.length > 0) kinds.push([this.range, `span IN ${listOf(open)}`]);
      for (const group of groupsOf([...ids], SENDERS_PER_READ)) {
        for (const [times, kind] of kinds) {
          const where = `WHERE sender IN ${listOf(group)} AND ${kind} AND ${overlap(times)}`;
          const found = `SELECT messages FROM @chunks ${where} LIMIT ${Math.ceil(room / CHUNK_COST) + 1}`;
          const [[cost] = [null]] = await session.query<[number | null]>(
            `SELECT SUM(CASE WHEN messages < ${CHUNK_COST} THEN ${CHUNK_COST} ELSE messages END) FROM (${found}) AS found`,
          );
          room -= cost ?? 0;
          if (room < 0) throw new PastLimit("messages");
          if (cost) searches.push({ ...times, where });
        }
      }
    }
    return searches;
  }

  async #addHours(names: Name[], { sinceMs, untilMs }: Times): Promise<void> {
    const [firstDay, lastDay] = [Math.floor(sinceMs / DAY_MS), Math.floor((untilMs - 1) / DAY_MS)];
    const topicsPerRead = Math.max(1, Math.floor(DAYS_PER_READ / (lastDay - firstDay + 1)));
    for (const group of groupsOf(names, topicsPerRead)) {
      const byId = new Map(group.map((name) => [name.id, name]));
      const rest = `WHERE topic IN ${listOf([...byId.keys()])} AND day BETWEEN ? AND ? ORDER BY topic, day LIMIT ${DAYS_PER_READ + 1}`;
      // Only a topic that is read alone can have more rows than one read takes.
      for (let day: number | undefined = firstDay; day !== undefined; ) {
        this.question.signal?.throwIfAborted();
        const columns = ["topic", "day", "sealed"] as const;
        const rows: Parameters<typeof openDay>[1][] = await select(
          this.snapshot.session,
          ["hours", ...columns],
          rest,
          day,
          lastDay,
        );
        day = rows.splice(DAYS_PER_READ)[0]?.day;
        for (const row of rows) {
          await nextTurn();
          for (const [field, cells] of openDay(this.archive.store, row, this.question.field))
            this.#add(
              byId.get(row.topic) as Name,
              field,
              cells.filter(([ms]) => ms >= sinceMs && ms < untilMs),
            );
        }
      }
    }
  }

  async #addStored(search: Search): Promise<void> {
    const { session, chunks } = this.snapshot;
    const rows = await select(session, ["chunks", "id", "span", "plain_bytes"], search.where);
    rows.sort((a, b) => a.span - b.span || a.id - b.id);
    for (const batch of inBatches(rows, (row) => row.plain_bytes))
      await this.#addChunks(await chunks(batch.map(({ id }) => id)), search);
  }

  async #addChunks(chunks: Buffer[], { sinceMs, untilMs }: Times): Promise<void> {
    const { field, signal } = this.question;
    signal?.throwIfAborted();
    const { filter } = this.scope;
    const wanted = { filter, by: "captured", sinceMs, untilMs, field, stepMs: this.range.stepMs } as const;
    for (const summary of await addon().summarize(chunks, wanted)) {
      await nextTurn();
      if (this.scope.has(summary)) this.#add(summary, summary.field, fromRows(summary.cells));
    }
  }

  #add(name: Omit<Name, "id">, field: string, cells: Cell[]): void {
    let steps: Steps | undefined;
    for (const cell of cells) {
      if (!this.scope.admits(name, cell[7])) continue;
      steps ??= entryOf(
        entryOf(this.topics, name.topic, () => new Map()),
        field,
        () => new Steps(this.range.stepMs),
      );
      if (steps?.add(cell) && ++this.#rows > this.question.limits.rows) throw new PastLimit("rows");
    }
  }
}

export function readSeries(
  archive: Archive,
  unarchived: Unarchived,
  scope: Scope,
  question: SeriesQuestion,
): Promise<SeriesAnswer> {
  return archive.read(async (snapshot) => {
    const partitions = scope.partitions(archive.store);
    const names = await findTopics(snapshot, partitions, scope, question.limits.topics);
    const recent = await unarchived.after(snapshot, partitions);
    const surveys = recent.topics.filter((topic) => scope.has(topic));
    if (new Set([...names, ...surveys].map(({ topic }) => topic)).size > question.limits.topics)
      throw new PastLimit("topics");
    const senders = new Set(surveys.map(({ sender }) => sender));
    const chunks = recent.chunks.filter(({ sender }) => senders.has(sender));
    const times = [...(await readTimes(snapshot, names)), ...surveys];

    const calculate = async (range: Range): Promise<Calculation> => {
      checkSteps(range, question.limits.steps);
      return new Calculation(archive, snapshot, scope, question, range).run(names, chunks);
    };
    const range = chooseRange(question, times);
    const mayCoarsen = question.stepMs === undefined && range.stepMs < HOUR_MS;
    let found = await calculate(range).catch((error) => {
      if (!mayCoarsen || !(error instanceof PastLimit)) throw error;
    });
    // The messages may be too many, or past --keep, while their summaries are not.
    if (!found || (mayCoarsen && found.topics.size === 0)) {
      const hourly = await calculate(chooseRange(question, times, HOUR_MS));
      if (!found || hourly.topics.size > 0) found = hourly;
    }
    const wrongClocks = wrongClocksOf(times, scope, question.sinceMs);
    return { ...found.range, topics: found.topics, wrongClocks, completeUntilMs: recent.completeUntilMs };
  });
}
