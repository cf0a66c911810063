import { Readable } from "node:stream";
import { formatCursor } from "../../../lib/log/cursor.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { MessageQuery, Token } from "../../api/index.ts";
import type { Gate } from "../auth/gate.ts";
import { requireTopics } from "../auth/rights.ts";
import { exportLines } from "../log/export.ts";
import { nextPage, requireCursor } from "../log/pages.ts";
import type { Parts } from "../parts.ts";
import { invalid, quote } from "../problem.ts";
import { toRefusal } from "./errors.ts";
import type { Call, Handlers } from "./route.ts";

/** How often a stream shows that it is alive, and checks that its token still is. */
const HEARTBEAT_MS = 5000;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+ -]\d\d:?\d\d))?$/i;

function timeMs(field: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const day = ISO_TIME.exec(text)?.[1] ?? "";
  // An offset's + that was not percent-encoded arrives as a space.
  const ms = Date.parse(text.replace(/ (?=\d\d:?\d\d$)/, "+"));
  // Date.parse would take 30 February for a day in March.
  if (!Number.isNaN(ms) && new Date(day).toJSON()?.startsWith(day)) return ms;
  throw invalid(`"${field}" is ${quote(text)}; give a time with its zone, such as 2031-03-04T08:30:00Z`);
}

function selectionOf(token: Token, { filter = "#", from, since, until }: MessageQuery): Selection {
  requireTopics(token, "read", filter);
  return new Selection({ filter, from, sinceMs: timeMs("since", since), untilMs: timeMs("until", until) });
}

export function messageHandlers({ store, log, watch }: Parts, gate: Gate) {
  const cursorOf = (text: string) => requireCursor(text, store.partitions.length);
  // Without a cursor nothing was promised, so what is trimmed during the first read is simply not in the log.
  const tolerant = { onGap: () => {} };

  async function* events(scan: Scan, { request, reply, signal }: Call): AsyncGenerator<string> {
    let checkedAtMs = Date.now();
    yield `retry: 1000\nid: ${formatCursor(scan.cursor)}\n\n`;
    try {
      while (!signal.aborted) {
        const { items, more } = await nextPage(scan, 1000);
        const due = Date.now() >= checkedAtMs + HEARTBEAT_MS;
        if (due) {
          await gate.identify(request, reply);
          checkedAtMs = Date.now();
        }
        // The last event of a batch carries the cursor: one for each message would outweigh the messages.
        const data = items.map((message) => `data: ${JSON.stringify(message)}\n`).join("\n");
        if (data || due) yield `${data}id: ${formatCursor(scan.cursor)}\n\n`;
        if (!more) await watch.wait(scan, checkedAtMs + HEARTBEAT_MS - Date.now(), signal);
      }
    } catch (error) {
      yield `event: problem\ndata: ${JSON.stringify(toRefusal(error, store).toProblem())}\n\n`;
    }
  }

  return {
    async "GET /messages"({ token, query }) {
      const selection = selectionOf(token, query);
      const newestFirst = query.order === "newest";
      const start = query.cursor
        ? cursorOf(query.cursor)
        : await (newestFirst ? log.end(selection.untilMs) : log.start(selection.sinceMs));
      const scan = new Scan(log, selection, start, { newestFirst, ...(query.cursor ? {} : tolerant) });
      return { ...(await nextPage(scan, query.limit ?? 100)), cursor: formatCursor(scan.cursor) };
    },

    async "GET /messages/stream"(call) {
      const { token, query, request, reply } = call;
      const selection = selectionOf(token, query);
      const cursor = request.headers["last-event-id"]?.toString() || query.cursor;
      const start = cursor ? cursorOf(cursor) : await log.start(query.since ? selection.sinceMs : "now");
      const stream = Readable.from(events(new Scan(log, selection, start), call), { highWaterMark: 1 });
      return reply.type("text/event-stream").header("x-accel-buffering", "no").send(stream);
    },

    async "GET /messages/export"({ token, query, reply, signal }) {
      const selection = selectionOf(token, query);
      const scan = new Scan(log, selection, await log.start(selection.sinceMs), tolerant);
      return reply
        .type(query.format === "csv" ? "text/csv; charset=utf-8" : "application/jsonl")
        .header("content-disposition", `attachment; filename="edgeseal-messages.${query.format}"`)
        .send(Readable.from(exportLines(scan, query.format, signal), { highWaterMark: 1 }));
    },
  } satisfies Partial<Handlers>;
}
