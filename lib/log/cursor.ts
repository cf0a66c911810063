import { pb } from "../../proto/ts/server.ts";

const VERSION = 1;

/** A LogCursor.Point: the place between two records of one partition's log. */
export interface Point {
  readonly timeMs: number;
  readonly sequence: number;
  readonly records: number;
}

/** Indexed by partition. */
export type Cursor = readonly Point[];

export const START: Point = { timeMs: 0, sequence: 0, records: 0 };

export function entryId({ timeMs, sequence }: Point): string {
  return `${timeMs}-${sequence}`;
}

/** The point after the entry with this id. */
export function afterEntry(id: string): Point {
  const dash = id.indexOf("-");
  if (dash < 0) return { ...START, timeMs: Number(id) || 0 };
  return { timeMs: Number(id.slice(0, dash)) || 0, sequence: Number(id.slice(dash + 1)) || 0, records: 0 };
}

/** The point before the entry that `point` is in, or just after. */
export function beforeEntry({ timeMs, sequence }: Point): Point {
  return sequence === 0 ? START : { timeMs, sequence: sequence - 1, records: 0 };
}

export function isBefore(a: Point, b: Point): boolean {
  if (a.timeMs !== b.timeMs) return a.timeMs < b.timeMs;
  if (a.sequence !== b.sequence) return a.sequence < b.sequence;
  return a.records !== 0 && (b.records === 0 || a.records < b.records);
}

export const isSame = (a: Point, b: Point): boolean => !isBefore(a, b) && !isBefore(b, a);
export const later = (a: Point, b: Point): Point => (isBefore(a, b) ? b : a);

/** Whether entries lie between the two. After a restore of Redis the sequence may fall, and then none that exists does. */
export function missesBetween(from: Point, resume: Point): boolean {
  return resume.sequence >= (from.records > 0 ? from.sequence : from.sequence + 1);
}

export function furthest(a: Cursor, b: Cursor): Cursor {
  return a.map((point, partition) => later(point, b[partition] ?? START));
}

export function toStored(cursor: Cursor): pb.LogCursor.$Properties {
  return { version: VERSION, points: [...cursor] };
}

/** Protobuf leaves out a field that is zero, and a copy of its object would then lack it. */
export function pointOf(stored: pb.LogCursor.Point.$Properties | null | undefined): Point {
  return { timeMs: stored?.timeMs ?? 0, sequence: stored?.sequence ?? 0, records: stored?.records ?? 0 };
}

export function fromStored(stored: pb.LogCursor.$Properties | null | undefined): Cursor {
  return (stored?.points ?? []).map(pointOf);
}

export function formatCursor(cursor: Cursor): string {
  return Buffer.from(pb.LogCursor.encode(toStored(cursor)).finish()).toString("base64url");
}

/** Gives `undefined` unless the text is a cursor for this many partitions. */
export function parseCursor(text: string, partitions: number): Cursor | undefined {
  try {
    const stored = pb.LogCursor.decode(Buffer.from(text, "base64url"));
    const cursor = fromStored(stored);
    const sane = cursor.every(({ timeMs, sequence }) => Number.isSafeInteger(timeMs + sequence));
    return stored.version === VERSION && cursor.length === partitions && sane ? cursor : undefined;
  } catch {
    return undefined;
  }
}
