// The log as server-sent events.
import { formatCursor } from "../../../lib/log/cursor.ts";
import type { Scan } from "../../../lib/log/scan.ts";
import type { Watch } from "../../../lib/log/watch.ts";
import type { pb } from "../../../proto/ts/server.ts";
import { messageJson } from "../../api/message-json.ts";
import { nextRecords } from "./pages.ts";

/** How often a stream shows that it is alive, and checks that its token still is. */
const HEARTBEAT_MS = 5000;
const PAGE_MESSAGES = 1000;

/** Streams that keep up are given the same records, so each is made into text once. */
const events = new WeakMap<pb.Record, string>();

function eventOf(record: pb.Record): string {
  let event = events.get(record);
  if (event === undefined) {
    event = `data: ${JSON.stringify(messageJson(record))}\n`;
    events.set(record, event);
  }
  return event;
}

/** Apart from the generator, whose variables stay in memory for as long as its reader does not read. */
async function nextEvents(scan: Scan): Promise<{ data: string; more: boolean }> {
  const { records, more } = await nextRecords(scan, PAGE_MESSAGES);
  return { data: records.map(eventOf).join("\n"), more };
}

export async function* eventStream(
  scan: Scan,
  watch: Watch,
  checkToken: () => Promise<unknown>,
  signal: AbortSignal,
): AsyncGenerator<string> {
  let dueAtMs = performance.now() + HEARTBEAT_MS;
  yield `retry: 1000\nid: ${formatCursor(scan.cursor)}\n\n`;
  while (!signal.aborted) {
    const { data, more } = await nextEvents(scan);
    const due = performance.now() >= dueAtMs;
    if (due) {
      await checkToken();
      dueAtMs = performance.now() + HEARTBEAT_MS;
    }
    // The last event of a batch carries the cursor: one for each message would outweigh the messages.
    if (data || due) yield `${data}id: ${formatCursor(scan.cursor)}\n\n`;
    if (!more) await watch.wait(scan, dueAtMs - performance.now(), signal);
  }
}
