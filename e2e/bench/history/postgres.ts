// PostgreSQL's side: the sink's table, and for two of the reads a table made for the question.
import pg from "pg";
import { CREATE } from "../../../console/src/sinks/postgres/table.ts";
import { startPostgres } from "../../../console/test/destinations.ts";
import { messageId } from "../../../proto/ts/names.ts";
import type { Report } from "../rows.ts";
import { closeAtEnd } from "./ending.ts";
import {
  type History,
  JITTER,
  MINUTE_MS,
  messagesIn,
  nameOf,
  type Period,
  READINGS_APART,
  streamOf,
} from "./history.ts";
import { PAGE, READS, type Reader, timeReads } from "./reads.ts";

/** Its own defaults suit a far smaller machine. Compiling a query this short takes longer than it saves. */
const SETTINGS = {
  shared_buffers: "2GB",
  work_mem: "64MB",
  maintenance_work_mem: "512MB",
  max_wal_size: "4GB",
  jit: "off",
};

const MESSAGE = `id, sender AS "from", topic, captured_at AS time, received_at AS "receivedAt",
  convert_from(payload, 'UTF8') AS text`;
const QUERIES = {
  messages: `SELECT ${MESSAGE} FROM edgeseal_messages
    WHERE topic = $1 AND received_at >= $2 AND received_at < $3 ORDER BY received_at`,
  hours: `SELECT time, count, min, max, mean,
      (SELECT celsius FROM climate WHERE topic = $1 AND captured_at = last_at) AS last
    FROM (
      SELECT date_bin('1 hour', captured_at, 'epoch') AS time, count(*)::int, min(celsius), max(celsius),
        avg(celsius) AS mean, max(captured_at) AS last_at
      FROM climate WHERE topic = $1 AND captured_at >= $2 AND captured_at < $3 GROUP BY 1
    ) AS hours ORDER BY time`,
  latest: `SELECT ${MESSAGE} FROM latest WHERE topic > $1 AND topic LIKE 'shelves/%' ORDER BY topic LIMIT ${PAGE}`,
};
const TABLES_FOR_READS = `
  CREATE TABLE climate AS
    SELECT topic, captured_at, (value->'celsius')::float8 AS celsius FROM edgeseal_messages;
  CREATE INDEX ON climate (topic, captured_at) INCLUDE (celsius);
  CREATE STATISTICS hours ON (date_bin('1 hour', captured_at, 'epoch')) FROM climate;
  CREATE TABLE latest AS
    SELECT DISTINCT ON (topic) * FROM edgeseal_messages WHERE topic LIKE 'shelves/%' ORDER BY topic, received_at DESC;
  ALTER TABLE latest ADD PRIMARY KEY (topic)`;

/** History.at() and topicOf() in SQL, since the server makes the rows quicker than it could be sent them. */
function insert(client: pg.Client, history: History, period: Period): Promise<unknown> {
  const devices = Array.from({ length: period.devices }, (_, device) => device);
  const topic = period.newTopics
    ? `'shelves/' || sender || '/' || minute - ${period.first}`
    : "'sensors/' || sender || '/climate'";
  const time = (ms: string): string => `timestamptz 'epoch' + (${ms}) * interval '1 ms'`;
  return client.query(
    `INSERT INTO edgeseal_messages (id, sender, topic, captured_at, received_at, headers, payload, value)
     SELECT id_start || minute + 1, sender, ${topic}, ${time("captured_ms")},
       ${time(`captured_ms + noise / ${JITTER.capturedMs} % ${JITTER.receivedMs}`)}, '{}', payload, value
     FROM (
       SELECT n / ${period.devices} AS minute, n % ${period.devices} AS device
       FROM generate_series($1::bigint, $2::bigint) AS n
     ) AS turns
     JOIN unnest($3::bigint[], $4::text[], $5::text[]) AS devices (device, sender, id_start) USING (device)
     JOIN readings ON place = (minute + device * ${READINGS_APART}) % ${history.readings.length},
     LATERAL (SELECT (minute * 7919 + device * 104729) % ${JITTER.modulus} AS seed) AS seeds,
     LATERAL (SELECT seed * seed % ${JITTER.modulus} AS noise) AS noises,
     LATERAL (
       SELECT ${history.startMs} + minute * ${MINUTE_MS} + device * ${history.turnMs} + noise % ${JITTER.capturedMs}
         AS captured_ms
     ) AS times`,
    [
      period.first * period.devices,
      period.end * period.devices - 1,
      devices,
      devices.map(nameOf),
      devices.map((device) => messageId(nameOf(device), streamOf(device), 1).slice(0, -1)),
    ],
  );
}

function readerOf(client: pg.Client): Reader {
  const ask = async (name: keyof typeof QUERIES, ...values: string[]) =>
    (await client.query({ name, text: QUERIES[name], values })).rows;
  return {
    messages: (device, { since, until }) => ask("messages", `sensors/${device}/climate`, since, until),
    hours: (device, { since, until }) => ask("hours", `sensors/${device}/climate`, since, until),
    latest: (after) => ask("latest", after),
  };
}

export async function runPostgres(history: History, wanted: (name: string) => boolean, report: Report) {
  const server = await startPostgres({ settings: SETTINGS });
  const client = new pg.Client(server.url).on("error", () => {});
  const close = closeAtEnd(() => server.close());
  await client.connect();
  // Indexes that are made after the rows are the smallest.
  const [table = "", ...indexes] = CREATE.split(";");
  await client.query(table);
  await client.query(
    `CREATE TABLE readings AS SELECT place - 1 AS place, payload, convert_from(payload, 'UTF8')::jsonb AS value
     FROM unnest($1::bytea[]) WITH ORDINALITY AS given (payload, place)`,
    [history.readings.map(({ payload }) => payload)],
  );
  // Other joins would reorder the rows, which must lie as they arrived.
  await client.query("ANALYZE readings; SET enable_mergejoin = off");
  const { year, fleet, shelves } = history;
  for (const period of [year, fleet]) await insert(client, history, period);
  await client.query(indexes.join(";"));
  if (wanted("archive-size")) {
    const { rows } = await client.query("SELECT pg_total_relation_size('edgeseal_messages') AS bytes");
    report("archive-size", Number(rows[0].bytes) / messagesIn([year, fleet]), "bytes/message");
  }
  if (READS.some(wanted)) {
    await insert(client, history, shelves);
    for (const sql of ["RESET ALL", TABLES_FOR_READS, "VACUUM ANALYZE", "CHECKPOINT"])
      await client.query(sql);
    report("stored", messagesIn([year, fleet, shelves]), "messages");
    await timeReads(history, fleet, readerOf(client), wanted, report);
  }
  await client.end();
  await close();
}
