import { Readable } from "node:stream";
import { formatCursor } from "../../../lib/log/cursor.ts";
import { Scan } from "../../../lib/log/scan.ts";
import { Selection } from "../../../lib/log/selection.ts";
import type { MessageQuery, Token } from "../../api/index.ts";
import type { Gate } from "../auth/gate.ts";
import { requireTopics } from "../auth/rights.ts";
import { EventStream } from "../log/event-stream.ts";
import { exportLines } from "../log/export.ts";
import { nextPage, requireCursor } from "../log/pages.ts";
import type { Parts } from "../parts.ts";
import { Refusal } from "../problem.ts";
import { toRefusal } from "./errors.ts";
import type { Handlers } from "./route.ts";
import { timeMs } from "./times.ts";

/** Streams and exports together. Each holds a socket, and a page or two while its reader does not read. */
const MOST_DOWNLOADS = 1000;
const DOWNLOAD_PAGE_BYTES = 64 * 1024;

function selectionOf(token: Token, { filter = "#", from, since, until }: MessageQuery): Selection {
  requireTopics(token, "read", filter);
  return new Selection({ filter, from, sinceMs: timeMs("since", since), untilMs: timeMs("until", until) });
}

export function messageHandlers({ store, log, watch }: Parts, gate: Gate) {
  const cursorOf = (text: string) => requireCursor(text, store.partitions.length);
  // Without a cursor nothing was promised, so what is trimmed during the first read is simply not in the log.
  const tolerant = { onGap: () => {} };

  const shared = { watch, pageBytes: DOWNLOAD_PAGE_BYTES };
  let downloads = 0;

  function download(stream: Readable): Readable {
    if (downloads >= MOST_DOWNLOADS)
      throw new Refusal(
        503,
        "unavailable",
        `${MOST_DOWNLOADS} streams and exports are open; close one first`,
      );
    downloads++;
    return stream.once("close", () => downloads--);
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

    async "GET /messages/stream"({ token, query, request, reply, signal }) {
      const selection = selectionOf(token, query);
      const cursor = request.headers["last-event-id"]?.toString() || query.cursor;
      const start = cursor ? cursorOf(cursor) : await log.start(query.since ? selection.sinceMs : "now");
      const events = new EventStream({
        ...{ scan: new Scan(log, selection, start, shared), watch, signal },
        checkToken: () => gate.identify(request, reply),
        problemOf: (error) => toRefusal(error, store).toProblem(),
      });
      const stream = download(events);
      return reply.type("text/event-stream").header("x-accel-buffering", "no").send(stream);
    },

    async "GET /messages/export"({ token, query, reply, signal }) {
      const selection = selectionOf(token, query);
      const scan = new Scan(log, selection, await log.start(selection.sinceMs), { ...tolerant, ...shared });
      const lines = download(Readable.from(exportLines(scan, query.format, signal), { highWaterMark: 1 }));
      return reply
        .type(query.format === "csv" ? "text/csv; charset=utf-8" : "application/jsonl")
        .header("content-disposition", `attachment; filename="edgeseal-messages.${query.format}"`)
        .send(lines);
    },
  } satisfies Partial<Handlers>;
}
