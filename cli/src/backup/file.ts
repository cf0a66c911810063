// Writes and reads a backup's file. proto/edgeseal/v1/backup.proto gives the format.
import { randomBytes } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import constants from "../../../proto/constants.json" with { type: "json" };
import { pb } from "../../../proto/ts/server.ts";
import { type Place, VaultError } from "../../../proto/ts/vault.ts";
import type { KeyFile } from "../store/access.ts";
import { isKnownTable } from "./archive-rows.ts";

export type Item = pb.BackupRecord.$Properties;

const TITLES = { plain: "edgeseal backup 1\n", withArchive: "edgeseal backup 2\n" };
const ID_BYTES = 16;
const SIZE_BYTES = 4;
const LARGEST_RECORD_BYTES = 64 * 1024 * 1024;

const placeOf = (id: Buffer, index: number): Place => [
  "backup",
  Buffer.concat([id, Buffer.from(`${index}`)]),
];

export async function* encodeBackup(
  items: AsyncIterable<Item>,
  { vault }: KeyFile,
  hasArchive: boolean,
): AsyncGenerator<Buffer> {
  const id = randomBytes(ID_BYTES);
  let index = 0;
  const sealed = (item: Item): Buffer => {
    const record = vault.seal(placeOf(id, index++), pb.BackupRecord.encode(item).finish());
    const size = Buffer.alloc(SIZE_BYTES);
    size.writeUInt32LE(record.length);
    return Buffer.concat([size, record]);
  };
  yield Buffer.concat([Buffer.from(hasArchive ? TITLES.withArchive : TITLES.plain), id]);
  yield sealed({ start: { formatVersion: constants.formatVersion, takenAtMs: Date.now(), hasArchive } });
  for await (const item of items) yield sealed(item);
  yield sealed({ end: {} });
}

/** Throws unless it reaches the last record. `name` is for the errors. */
export async function* decodeBackup(
  file: FileHandle,
  name: string,
  key: KeyFile,
): AsyncGenerator<pb.BackupRecord> {
  const damaged = (how: string): Error =>
    new Error(`${name} ${how}; use another copy of it, or another backup`);
  const newer = new Error(`${name} was made by a newer edgeseal; upgrade to restore it`);
  let position = 0;
  const read = async (bytes: number): Promise<Buffer> => {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(bytes), 0, bytes, position);
    position += bytesRead;
    return buffer.subarray(0, bytesRead);
  };
  const readWhole = async (bytes: number): Promise<Buffer> => {
    const whole = await read(bytes);
    if (whole.length < bytes) throw damaged("is cut short");
    return whole;
  };

  const title = (await read(TITLES.plain.length)).toString("latin1");
  if (!Object.values(TITLES).includes(title))
    throw /^edgeseal backup \d/.test(title) ? newer : new Error(`${name} is not an edgeseal backup`);
  const id = await readWhole(ID_BYTES);
  for (let index = 0; ; index++) {
    const size = (await readWhole(SIZE_BYTES)).readUInt32LE();
    if (size > LARGEST_RECORD_BYTES) throw damaged("is damaged");
    const sealed = await readWhole(size);
    let record: pb.BackupRecord;
    try {
      record = pb.BackupRecord.decode(key.vault.open(placeOf(id, index), sealed));
    } catch (error) {
      if (!(error instanceof VaultError)) throw error;
      if (index > 0 || error.code === "forged") throw damaged("is damaged");
      if (error.code === "newer_format") throw newer;
      throw new Error(
        `${name} was made under another master key than ${key.path}; give that one with --master-key-file. A rotation leaves the old key in ${key.path}.retired-DATE`,
      );
    }
    if ((record.start?.formatVersion ?? 0) > constants.formatVersion) throw newer;
    if (record.rows && !isKnownTable(record.rows)) throw newer;
    if (record.end) return;
    yield record;
  }
}
