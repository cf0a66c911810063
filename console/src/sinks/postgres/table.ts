import pg from "pg";
import type { pb } from "../../../../proto/ts/server.ts";
import type { Message } from "../../../api/index.ts";
import { payloadBytes } from "../../../api/message-json.ts";
import type { Destination, SinkContext } from "../destination.ts";
import { explainTls, tlsOptions } from "../tls.ts";
import { fitsJsonb } from "./jsonb.ts";
import { isBeyondServer, refusalOf } from "./refusal.ts";

/** What the loser of a race to create the table is told, depending on how far it had come. */
const ALREADY_CREATED = ["23505", "42710", "42P07"];
const TLS_PARAMETERS = ["ssl", "sslmode", "sslrootcert", "sslcert", "sslkey"];

export const CREATE = `
  CREATE TABLE edgeseal_messages (
    id text PRIMARY KEY,
    sender text NOT NULL,
    topic text NOT NULL,
    captured_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL,
    content_type text,
    headers jsonb NOT NULL,
    payload bytea NOT NULL,
    value jsonb,
    token text
  );
  CREATE INDEX ON edgeseal_messages (topic, received_at);
  CREATE INDEX ON edgeseal_messages (received_at)`;

export const INSERT = `
  INSERT INTO edgeseal_messages (id, sender, topic, captured_at, received_at, content_type, headers, payload, value, token)
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[], $5::timestamptz[],
                       $6::text[], $7::jsonb[], $8::bytea[], $9::jsonb[], $10::text[])
  ON CONFLICT DO NOTHING`;

/** PostgreSQL's text cannot hold a NUL. */
function storable(text: string): string {
  return text.replaceAll("\0", "\ufffd");
}

function headersJson({ headers }: Message): string {
  if (!headers) return "{}";
  return JSON.stringify(Object.fromEntries(Object.entries(headers).map((pair) => pair.map(storable))));
}

async function insert(client: pg.Client, messages: Message[], withValues = true): Promise<undefined> {
  const columns: ((message: Message) => unknown)[] = [
    ({ id }) => id,
    ({ from }) => from,
    ({ topic }) => topic,
    ({ time }) => time,
    ({ receivedAt }) => receivedAt,
    ({ contentType }) => contentType && storable(contentType),
    headersJson,
    payloadBytes,
    // PostgreSQL parses the text itself, so a number keeps all its digits.
    ({ text }) => (withValues && text && fitsJsonb(text) ? text : null),
    ({ token }) => token,
  ];
  try {
    await client.query(
      INSERT,
      columns.map((column) => messages.map(column)),
    );
  } catch (error) {
    if (withValues && messages.length === 1 && isBeyondServer(error)) return insert(client, messages, false);
    throw refusalOf(error, messages) ?? error;
  }
}

async function createTable(client: pg.Client): Promise<void> {
  // Asking first lets a user who may only insert use a table that someone else made.
  const isThere = async () =>
    (await client.query("SELECT to_regclass('edgeseal_messages') AS found")).rows[0].found;
  if (await isThere()) return;
  await client.query(CREATE).catch(async (error) => {
    if (!ALREADY_CREATED.includes(error.code) || !(await isThere())) throw error;
  });
}

function connectionOf(settings: pb.Sink): pg.ClientConfig {
  const given = tlsOptions(settings);
  if (Object.keys(given).length === 0) return { connectionString: settings.url };
  // pg lets any TLS parameter of the URL replace the whole `ssl` option, certificates and all. So a client that
  // never connects works out what the parameters ask for, and the real one gets a URL without them.
  const asked = new pg.Client({ connectionString: settings.url, ssl: true }).ssl as pg.ClientConfig["ssl"];
  const url = new URL(settings.url);
  for (const name of TLS_PARAMETERS) url.searchParams.delete(name);
  // pg hides `key` from a spread.
  const fromUrl = typeof asked === "object" ? { ...asked, key: asked.key } : {};
  return { connectionString: url.href, ssl: asked ? { ...fromUrl, ...given } : false };
}

export async function connectTable({ settings, signal, fail }: SinkContext): Promise<Destination> {
  // It may have been given up while this file was loading.
  signal.throwIfAborted();
  const client = new pg.Client({ ...connectionOf(settings), application_name: "edgeseal", keepAlive: true });
  client.on("error", fail);
  signal.addEventListener("abort", () => client.end().catch(() => {}));
  await client.connect().catch((error) => Promise.reject(explainTls(error)));
  await createTable(client);
  return { send: (messages) => insert(client, messages) };
}
