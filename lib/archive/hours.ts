// Hourly summaries. A row holds one topic's day, and a late backlog is added to the days that it belongs to.
import { pb } from "../../proto/ts/server.ts";
import { DAY_MS, HOUR_MS } from "../service/duration.ts";
import { nextTurn } from "../service/turns.ts";
import type { SealedStore } from "../store/sealed-store.ts";
import { addon, type Chunk } from "./addon.ts";
import type { Archive } from "./archive.ts";
import { type Cell, entryOf, fromColumns, fromRows, inBatches, Steps, toColumns } from "./cells.ts";
import { insertion, listOf, type Row, select } from "./database.ts";
import type { Edit } from "./edit.ts";
import { groupsOf, places, rowBytes } from "./rows.ts";

const MOST_FIELDS = 1024;
const DAYS_PER_READ = 200;
const ALL_TIME = { by: "captured", sinceMs: -Infinity, untilMs: Infinity, stepMs: HOUR_MS } as const;
/** `#` leaves out what is under `$`. Of that, only the alerts have names of their own, and they are no readings. */
const READINGS = { filter: "#", ...ALL_TIME };

type DayRow = Row<"hours">;

interface Additions {
  topic: number;
  day: number;
  fields: Map<string, Cell[]>;
}

const keyOf = ({ topic, day }: Pick<DayRow, "topic" | "day">): string => `${topic} ${day}`;

/** Gives none if the row does not open. */
export function openDay(
  store: SealedStore,
  { topic, day, sealed }: Pick<DayRow, "topic" | "day" | "sealed">,
  onlyField?: string,
): [field: string, cells: Cell[]][] {
  const opened = store.open(places.hours(topic, day), sealed);
  const fields = opened ? pb.ArchivedHours.decode(addon().decompress(opened)).fields : [];
  return fields
    .filter(({ name }) => onlyField === undefined || name === onlyField)
    .map(({ name, columns }) => [name ?? "", fromColumns(columns ?? [])]);
}

function sealDay(store: SealedStore, { topic, day, fields }: Additions, before: DayRow | undefined): Buffer {
  const merged = new Map<string, Steps>();
  for (const [name, cells] of [...(before ? openDay(store, before) : []), ...fields]) {
    if (merged.size === MOST_FIELDS && !merged.has(name)) continue;
    const steps = entryOf(merged, name, () => new Steps(HOUR_MS));
    for (const cell of cells) steps.add(cell);
  }
  const hours = {
    fields: [...merged].map(([name, steps]) => ({ name, columns: toColumns(steps.inOrder()) })),
  };
  return store.vault.seal(
    places.hours(topic, day),
    addon().compress(pb.ArchivedHours.encode(hours).finish()),
  );
}

async function additionsOf(chunks: Buffer[], edit: Edit): Promise<Additions[]> {
  const days = new Map<string, Additions>();
  for (const { sender, topic: name, field, cells } of await addon().summarize(chunks, READINGS)) {
    const topic = edit.idOf(sender, name);
    if (topic === undefined) continue;
    let [lastDay, list]: [number | undefined, Cell[]] = [undefined, []];
    for (const cell of fromRows(cells)) {
      const day = Math.floor(cell[0] / DAY_MS);
      if (day !== lastDay) {
        [lastDay, list] = [day, []];
        entryOf(days, keyOf({ topic, day }), () => ({ topic, day, fields: new Map() })).fields.set(
          field,
          list,
        );
      }
      list.push(cell);
    }
  }
  return [...days.values()];
}

/** Counts these chunks' readings in their hours. `receivedMs` is when the last of them came. */
export async function addToHours(
  archive: Archive,
  edit: Edit,
  chunks: Pick<Chunk, "data" | "plainBytes">[],
  receivedMs: number,
): Promise<void> {
  const changed = new Map<string, DayRow>();
  for (const batch of inBatches(chunks, ({ plainBytes }) => plainBytes)) {
    const additions = await additionsOf(
      batch.map(({ data }) => data),
      edit,
    );
    for (const group of groupsOf(additions, DAYS_PER_READ)) {
      const list = (key: "topic" | "day"): string => listOf([...new Set(group.map((it) => it[key]))]);
      const rows = await archive.database.read((session) =>
        select(session, "hours", `WHERE topic IN ${list("topic")} AND day IN ${list("day")}`),
      );
      const stored = new Map(rows.map((row) => [keyOf(row), row]));
      for (const added of group) {
        await nextTurn();
        const { topic, day } = added;
        const before = changed.get(keyOf(added)) ?? stored.get(keyOf(added));
        const sealed = sealDay(archive.store, added, before);
        const bytes = rowBytes(sealed);
        changed.set(keyOf(added), {
          topic,
          day,
          part: edit.part.part,
          received_ms: receivedMs,
          bytes,
          sealed,
        });
        edit.part.bytes += bytes - (before?.bytes ?? 0);
      }
    }
  }
  const replace = "received_ms = excluded.received_ms, bytes = excluded.bytes, sealed = excluded.sealed";
  edit.changes.push(insertion("hours", [...changed.values()], replace));
}
