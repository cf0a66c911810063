// Puts a history into the log, and takes it into the archive with the archiver's own steps, by the history's clock.
import { takeFromLog } from "../../../lib/archive/intake.ts";
import { mergeSpans } from "../../../lib/archive/merge.ts";
import { planMerge, spanLimits } from "../../../lib/archive/merge-plan.ts";
import { isBefore } from "../../../lib/log/cursor.ts";
import type { NewEntry } from "../../../lib/log/test/writer.ts";
import { DAY_MS } from "../../../lib/service/duration.ts";
import { createLimiter } from "../../../lib/service/limiter.ts";
import { type History, MINUTE_MS, nameOf, type Period, streamOf, topicOf } from "./history.ts";
import type { Site } from "./site.ts";

const LIMITS = spanLimits({ keep: 365 * DAY_MS, keepHourly: 5 * 365 * DAY_MS });
/** About what the archiver takes at once from each of 16 partitions. */
const ROUND_MESSAGES = 250_000;
const ENTRY_MESSAGES = 60;
const PARTITIONS_AT_ONCE = 3;

function entriesOf(history: History, period: Period, partition: number, devices: number[], round: Period) {
  const senders = devices.map((device) => ({ device, sender: nameOf(device), stream: streamOf(device) }));
  const entries: NewEntry[] = [];
  let records: NewEntry["records"] = [];
  for (let minute = round.first; minute < round.end; minute++) {
    for (const { device, sender, stream } of senders) {
      const { reading, capturedMs, receivedMs } = history.at(device, minute);
      if (records.length === ENTRY_MESSAGES) records = [];
      if (records.length === 0) entries.push({ partition, timeMs: receivedMs, records });
      const topic = topicOf(period, device, minute);
      const content = { topic, payload: reading.payload, capturedAtMs: capturedMs };
      records.push({ sender, stream, number: minute + 1, receivedAtMs: receivedMs, content });
    }
  }
  return entries;
}

async function merge({ archive }: Site, partition: number, nowMs: number): Promise<void> {
  while (await mergeSpans(archive, partition, (open) => planMerge(open, LIMITS, nowMs)));
}

/** Afterwards the log is empty, and every span is merged and closed. */
export async function fill(site: Site, history: History, period: Period): Promise<void> {
  const { archive, log, writer } = site;
  const { store } = archive;
  const all = Array.from({ length: period.devices }, (_, device) => device);
  const shares = store.partitions.map((at) => all.filter((it) => store.partitionOf(nameOf(it)) === at));
  const minutes = Math.min(LIMITS.ageMs / MINUTE_MS, Math.ceil(ROUND_MESSAGES / period.devices));
  const limiter = createLimiter(PARTITIONS_AT_ONCE);
  for (let first = period.first; first < period.end; first += minutes) {
    const round = { ...period, first, end: Math.min(first + minutes, period.end) };
    const archiveShare = async (devices: number[], partition: number): Promise<void> => {
      if (devices.length === 0) return;
      await writer.append(entriesOf(history, period, partition, devices, round));
      const head = await log.of(partition).head();
      while (isBefore(await takeFromLog(archive, log, partition, LIMITS), head));
      await merge(site, partition, round.end === period.end ? Infinity : history.minuteMs(round.end));
    };
    await Promise.all(shares.map((devices, partition) => limiter(() => archiveShare(devices, partition))));
    await writer.trim();
  }
}

/** With the pages that merges have freed. Like PostgreSQL's, the write-ahead log is left out. */
export async function bytesOnDisk({ archive }: Site): Promise<number> {
  const sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
  const [[bytes] = [Number.NaN]] = await archive.database.read((session) => session.query<[number]>(sql));
  return bytes;
}
