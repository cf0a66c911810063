import protobuf from "../../proto/ts/protobuf.ts";
import { pb } from "../../proto/ts/server.ts";
import type { Point } from "./cursor.ts";
import type { Entry, PartitionLog } from "./partition-log.ts";

const RECORDS_TAG = 10;
const NOTHING = Buffer.alloc(0);

/** The records of one entry. */
export interface Records {
  readonly end: Point;
  /** Bytes that hold every one of `encoded`. */
  readonly batch: Buffer;
  readonly encoded: Buffer[];
  /** Where each of `encoded` is in the entry, if they are only some of its records. */
  readonly indexes?: number[];
  record(index: number): pb.Record;
}

/** One entry of a log, which is opened, split and decoded only as far as its readers need. */
export class EntryRecords implements Records {
  readonly end: Point;
  #content: Buffer;
  #opened = false;
  #encoded: Buffer[] | undefined;

  constructor(
    private readonly log: PartitionLog,
    { end, sealed }: Entry,
  ) {
    this.end = end;
    this.#content = sealed;
  }

  /** Its LogBatch, still encoded. Empty if it does not open. */
  get batch(): Buffer {
    if (!this.#opened) this.#content = this.log.open({ end: this.end, sealed: this.#content }) ?? NOTHING;
    this.#opened = true;
    return this.#content;
  }

  get encoded(): Buffer[] {
    this.#encoded ??= this.split();
    return this.#encoded;
  }

  /** Readers may share the result, so they must not change it. */
  record(index: number): pb.Record {
    return pb.Record.decode(this.encoded[index] as Buffer);
  }

  protected split(): Buffer[] {
    const records: Buffer[] = [];
    const reader = protobuf.Reader.create(this.batch);
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      if (tag === RECORDS_TAG) records.push(reader.bytes() as Buffer);
      else reader.skipType(tag & 7);
    }
    return records;
  }
}
