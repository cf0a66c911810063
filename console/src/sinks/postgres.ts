import pg from "pg";
import type { Message } from "../../api/index.ts";
import { payloadBytes } from "../../api/message-json.ts";
import type { SinkType } from "./destination.ts";

const CREATE = `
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

const INSERT = `
  INSERT INTO edgeseal_messages (id, sender, topic, captured_at, received_at, content_type, headers, payload, value, token)
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[], $5::timestamptz[],
                       $6::text[], $7::jsonb[], $8::bytea[], $9::jsonb[], $10::text[])
  ON CONFLICT DO NOTHING`;

/** PostgreSQL's text cannot hold a NUL. */
function storable(text: string): string {
  return text.replaceAll("\0", "\ufffd");
}

function jsonOrNull({ text }: Message): string | null {
  try {
    JSON.parse(text ?? "");
    return text ?? null;
  } catch {
    return null;
  }
}

async function insert(client: pg.Client, messages: Message[], withValues = true): Promise<void> {
  const columns: ((message: Message) => unknown)[] = [
    ({ id }) => id,
    ({ from }) => from,
    ({ topic }) => topic,
    ({ time }) => time,
    ({ receivedAt }) => receivedAt,
    ({ contentType }) => contentType && storable(contentType),
    ({ headers = {} }) =>
      JSON.stringify(Object.fromEntries(Object.entries(headers).map((pair) => pair.map(storable)))),
    payloadBytes,
    (message) => (withValues ? jsonOrNull(message) : null),
    ({ token }) => token,
  ];
  try {
    await client.query(
      INSERT,
      columns.map((column) => messages.map(column)),
    );
  } catch (error) {
    // Some JSON is not jsonb: a \u0000, a huge exponent, deep nesting. One such payload must not stop the sink.
    const badValue = error instanceof pg.DatabaseError && /^(22|54)/.test(error.code ?? "");
    if (!badValue || !withValues) throw error;
    const half = messages.length >> 1;
    if (half === 0) return insert(client, messages, false);
    await insert(client, messages.slice(0, half));
    await insert(client, messages.slice(half));
  }
}

export const postgres: SinkType = {
  protocols: ["postgres:", "postgresql:"],
  batchMessages: 2000,
  probe: "repeat",
  async connect({ settings, signal, fail }) {
    const client = new pg.Client({
      connectionString: settings.url,
      application_name: "edgeseal",
      keepAlive: true,
    });
    client.on("error", fail);
    signal.addEventListener("abort", () => client.end().catch(() => {}));
    await client.connect();
    // Asking first lets a user who may only insert use a table that someone else made.
    const { rows } = await client.query("SELECT to_regclass('edgeseal_messages') AS found");
    if (!rows[0].found) await client.query(CREATE);
    return { send: (messages) => insert(client, messages).then(() => undefined) };
  },
};
