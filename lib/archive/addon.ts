// The archive's addon, which is built from native/. It keeps no key between calls.
import { constants } from "node:os";
import { fileURLToPath } from "node:url";
import type { Reservation } from "../../proto/ts/vault.ts";
import type { Point } from "../log/cursor.ts";

/** Some of one sender's messages, compressed. */
export interface Chunk {
  sender: string;
  data: Buffer;
  messages: number;
  plainBytes: number;
  /** The range of their capture times. */
  firstMs: number;
  lastMs: number;
}

/** What one sender has published to one topic. */
export interface TopicSurvey {
  sender: string;
  topic: string;
  /** When its last message was received. */
  receivedMs: number;
  /** Its newest Record. A message that clears a retained topic does not count. */
  latest: Buffer | null;
  /** When that was captured, as far as can be believed. */
  rankMs: number | null;
  /** The range of capture times, without those of a wrong clock. */
  firstMs: number | null;
  lastMs: number | null;
  /** What a wrong clock last said, and when. */
  wrongMs: number | null;
  wrongReceivedMs: number | null;
}

export interface Packed {
  chunks: Chunk[];
  topics: TopicSurvey[];
}

export interface Wanted {
  filter: string;
  /** Which of a message's times the range is about. */
  by: "received" | "captured";
  sinceMs: number;
  untilMs: number;
}

export interface Selected {
  records: Buffer;
  /** Four numbers for each record: its entry's time and sequence, its index there, and where it ends in `records`. */
  places: Float64Array;
  /** The window left none out. */
  whole: boolean;
}

export interface Summary {
  sender: string;
  topic: string;
  field: string;
  /** As cells.ts describes. */
  cells: Float64Array;
}

export type SqlValue = number | Buffer | null;

export interface SqliteConnection {
  /** Runs each statement once for each of its `runs`, and gives the last one's rows. An error undoes a transaction. */
  run(statements: { sql: string; runs: SqlValue[][] }[]): Promise<SqlValue[][]>;
  close(): Promise<unknown>;
}

/** An array must not be changed while a call that was given it is under way. */
interface Addon {
  /** Each entry of that log is four items: its time, its sequence, its key and its value. `forged` counts by entry. */
  pack(log: string, entries: (number | Buffer)[]): Promise<Packed & { forged: Float64Array }>;
  /** Gives the sealed values end to end. `places` has a key and a field for each. */
  seal(values: Reservation & { places: string[]; plaintexts: Buffer[] }): Promise<Buffer>;
  /** Each sender's chunks must be in order. */
  merge(chunks: Buffer[]): Promise<Chunk[]>;
  /** Whole entries in order, beginning with the entry `from`, until they reach either size. */
  select(
    chunks: Buffer[],
    wanted: Wanted,
    window: { from: Point; newestFirst: boolean; messages: number; bytes: number },
  ): Promise<Selected>;
  summarize(chunks: Buffer[], wanted: Wanted & { field?: string; stepMs: number }): Promise<Summary[]>;
  numbersIn(payload: Uint8Array): (string | number)[];
  hasWrongClock(capturedMs: number, receivedMs: number): boolean;
  compress(bytes: Uint8Array): Buffer;
  decompress(frame: Buffer): Buffer;
  /** The file must exist. */
  SqliteConnection: new (
    path: string,
  ) => SqliteConnection;
}

let loaded: Addon | undefined;

export function addon(): Addon {
  if (loaded) return loaded;
  // This file and the bundles in build/js are both two folders below the root.
  const path = fileURLToPath(new URL("../../build/bin/edgeseal-archive.node", import.meta.url));
  const module = { exports: {} as Addon };
  // Newer Nodes have a zstd and an SQLite of their own, which must not be mixed with the system's.
  const { RTLD_LAZY, RTLD_DEEPBIND = 0 } = constants.dlopen;
  process.dlopen(module, path, RTLD_LAZY | RTLD_DEEPBIND);
  loaded = module.exports;
  return loaded;
}

/** A payload's numeric fields, by name. */
export function numbersIn(payload: Uint8Array): Map<string, number> {
  const numbers = new Map<string, number>();
  // Protobuf gives an absent payload as an array.
  const flat = payload.length > 0 ? addon().numbersIn(payload) : [];
  for (let at = 0; at < flat.length; at += 2) numbers.set(flat[at] as string, flat[at + 1] as number);
  return numbers;
}
