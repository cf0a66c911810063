// Which master key seals, and which keys open what. proto/README.md gives the rules.
import { hkdfSync, randomBytes } from "node:crypto";
import constants from "../constants.json" with { type: "json" };
import { ARCHIVE_PLACE, chunksPlaceOf } from "./archive.ts";
import { keyOf, keys } from "./redis.ts";
import type { pb } from "./server.ts";

export const KEY_ID_BYTES = 8;
const KEY_BYTES = 32;
const MOST_KEYS_IN_FILE = 2;

/** Where a value belongs: a key, and a hash field or stream entry id. It opens nowhere else. */
export type Place = readonly [key: string, field: string | Uint8Array];

export class MasterKey {
  /** In hexadecimal. It is no secret. */
  readonly id: string;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array = randomBytes(KEY_BYTES)) {
    this.#bytes = bytes;
    this.id = this.derive(constants.masterKeyIdLabel, KEY_ID_BYTES).toString("hex");
  }

  /** A key for another purpose. */
  derive(label: string, bytes = KEY_BYTES, salt: Uint8Array = new Uint8Array()): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#bytes, salt, label, bytes));
  }

  reveal(): Buffer {
    return Buffer.from(this.#bytes);
  }
}

/** The file holds one key, or during a rotation the old one and then the new one. */
export function parseKeyFile(text: string): MasterKey[] {
  const lines = text.trim().split(/\s+/);
  if (lines.length > MOST_KEYS_IN_FILE || !lines.every((line) => /^[0-9a-f]{64}$/i.test(line)))
    throw new Error("a master key is 64 hexadecimal digits");
  return lines.map((line) => new MasterKey(Buffer.from(line, "hex")));
}

export function formatKeyFile(...held: MasterKey[]): string {
  return held.map((key) => `${key.reveal().toString("hex")}\n`).join("");
}

export interface EarlierKey {
  key: MasterKey;
  /** Zero while its rotation is unfinished. */
  retiredAtMs: number;
  logEnds: pb.LogPosition.$Properties[];
}

function isHistory({ logEnds, retiredAtMs }: EarlierKey, [key, field]: Place): boolean {
  const partition = Number(/\{(\d+)\}/.exec(key)?.[1]);
  const end = logEnds[partition];
  const [timeMs, sequence] = Buffer.from(field).toString().split("-").map(Number) as [number, number];
  // By time alone, since the archive keeps entries whose numbers a restored Redis has used again.
  if (key === chunksPlaceOf(partition)) return timeMs <= Math.max(end?.timeMs ?? 0, retiredAtMs);
  // The archive's names and summaries are kept for years, and no rotation reseals them.
  if (key.startsWith(ARCHIVE_PLACE)) return true;
  return (
    key === keyOf(keys.log, partition) &&
    !!end &&
    timeMs <= (end.timeMs ?? 0) &&
    sequence <= (end.sequence ?? 0)
  );
}

export class KeyRing {
  /** The key that seals: the file's first, until a format has been adopted. */
  current: MasterKey;
  /** Oldest first. */
  earlier: readonly EarlierKey[] = [];
  /** What the key file held when it was last read. */
  offered: readonly MasterKey[];

  constructor(private readonly readFile: () => MasterKey[]) {
    this.offered = readFile();
    this.current = this.offered[0] as MasterKey;
  }

  /** What is derived from this one outlasts every rotation. */
  get first(): MasterKey {
    return this.earlier[0]?.key ?? this.current;
  }

  get rotating(): boolean {
    return this.earlier.at(-1)?.retiredAtMs === 0;
  }

  /** Those that open any value. */
  get trusted(): MasterKey[] {
    const all = [this.current, ...this.earlier.map(({ key }) => key), ...this.offered];
    return [...new Set(all.flatMap(({ id }) => this.#find(id) ?? []))];
  }

  /** While the file cannot be read, the keys that it last held stay. */
  reread(): void {
    try {
      this.offered = this.readFile();
    } catch {}
  }

  /** Gives `undefined` unless that key may open a value in that place. */
  find(id: string, place: Place): MasterKey | undefined {
    const found = this.#find(id, place);
    if (found) return found;
    // A process that stood still can meet a new key before its timer has had it read the file.
    this.reread();
    return this.#find(id, place);
  }

  /** Takes a format that has opened under `sealer`. Refuses it if it would have a key trusted that is not. */
  adopt(sealer: MasterKey, format: pb.Format): boolean {
    const earlier = format.earlierKeys.map(({ key, retiredAtMs, logEnds }) => ({
      key: new MasterKey(key ?? new Uint8Array()),
      retiredAtMs: retiredAtMs ?? 0,
      logEnds: logEnds ?? [],
    }));
    // Otherwise, putting back a format from the middle of a rotation would bring the old key back too.
    if (earlier.some(({ key, retiredAtMs }) => retiredAtMs === 0 && !this.#find(key.id))) return false;
    [this.current, this.earlier] = [sealer, earlier];
    return true;
  }

  #find(id: string, place?: Place): MasterKey | undefined {
    if (id === this.current.id) return this.current;
    const earlier = this.earlier.find(({ key }) => key.id === id);
    if (!earlier) return this.offered.find((key) => key.id === id);
    return earlier.retiredAtMs === 0 || (place && isHistory(earlier, place)) ? earlier.key : undefined;
  }
}
