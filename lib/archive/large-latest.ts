// A topic's newest message is kept in its row of `latest`, unless it is large. Then the row only says where its chunk
// is, so that camera frames are not written twice, and no device can fill the archive with what never expires by size.
import { pb } from "../../proto/ts/server.ts";
import { type Point, START } from "../log/cursor.ts";
import { addon } from "./addon.ts";
import type { Snapshot } from "./archive.ts";
import { select } from "./database.ts";
import { overlap, spanFrom } from "./rows.ts";

export const LARGE_BYTES = 4096;
/** A chunk's range of capture times is cut to years of four digits, which reach further than this. */
const SURE_MS = 6e13;

/** Enough of a Record to find it again. */
export function stubOf(encoded: Buffer): Uint8Array {
  const { sender, stream, number, receivedAtMs, content } = pb.Record.decode(encoded);
  const { topic, capturedAtMs } = content ?? {};
  return pb.Record.encode({
    sender,
    stream,
    number,
    receivedAtMs,
    content: { topic, capturedAtMs },
  }).finish();
}

/** `end` is where the archive ended once it had the message. Gives `undefined` if its chunk is gone. */
export async function recordOfStub(
  { session, catalog, chunks }: Snapshot,
  partition: number,
  end: Point,
  stub: pb.Record,
): Promise<pb.Record | undefined> {
  const [span, sender] = [
    await spanFrom(session, partition, end),
    (await catalog(partition)).idOf(stub.sender),
  ];
  if (!span || sender === undefined) return undefined;
  const capturedMs = stub.content?.capturedAtMs ?? 0;
  const near = overlap({
    sinceMs: Math.min(capturedMs, SURE_MS),
    untilMs: Math.max(capturedMs, -SURE_MS) + 1,
  });
  const rows = await select(
    session,
    ["chunks", "id"],
    `WHERE span = ? AND sender = ? AND ${near}`,
    span.id,
    sender,
  );
  const { records, places } = await addon().select(
    await chunks(rows.map(({ id }) => id)),
    {
      filter: stub.content?.topic ?? "",
      by: "received",
      sinceMs: stub.receivedAtMs,
      untilMs: stub.receivedAtMs + 1,
    },
    { from: START, newestFirst: false, messages: Number.MAX_SAFE_INTEGER, bytes: Number.MAX_SAFE_INTEGER },
  );
  for (let at = 3; at < places.length; at += 4) {
    const record = pb.Record.decode(records.subarray(places[at - 4] ?? 0, places[at]));
    if (record.number === stub.number && Buffer.compare(record.stream, stub.stream) === 0) return record;
  }
  return undefined;
}
