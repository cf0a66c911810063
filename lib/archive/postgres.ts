import type { Pool, PoolClient } from "pg";
import { tableOf } from "../../proto/ts/archive.ts";
import { createLimiter } from "../service/limiter.ts";
import type { SqlValue } from "./addon.ts";
import { ArchiveError, type Database, insertSql, type Session, schemaSql, withTables } from "./database.ts";

const CONNECTIONS = 6;
const CONNECT_MS = 5000;
const QUERY_MS = 60_000;
/** A statement takes at most 65,535 values. */
const ROWS_PER_INSERT = 500;
/** A name and a latest value, by estimate. */
const TOPIC_BYTES = 500;
/** Any number serves that nothing else locks. */
const SCHEMA_LOCK = 0x65_64_67_65;

const BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
// The log is trimmed of what has been committed here, and a writer that hangs must not keep the others out for ever.
const BEGIN_WRITE = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on;
  SET LOCAL idle_in_transaction_session_timeout = ${QUERY_MS}`;

function sessionOf(client: PoolClient): Session {
  const query = async <Values extends SqlValue[]>(sql: string, values: SqlValue[]): Promise<Values[]> => {
    let count = 0;
    const text = withTables(sql).replaceAll("?", () => `$${++count}`);
    return (await client.query<Values>({ text, values, rowMode: "array" }).catch(ArchiveError.rethrow)).rows;
  };
  return {
    query: (sql, ...values) => query(sql, values),
    async apply(changes) {
      for (const change of changes) {
        if ("sql" in change) {
          await query(change.sql, change.values);
          continue;
        }
        for (let at = 0; at < change.rows.length; at += ROWS_PER_INSERT) {
          const rows = change.rows.slice(at, at + ROWS_PER_INSERT);
          await query(insertSql(change, rows.length), rows.flat());
        }
      }
    },
  };
}

async function openPool(url: string): Promise<Pool> {
  // pg is slow to load, and most systems keep their archive in a folder.
  const { default: pg } = await import("pg");
  const types = new pg.TypeOverrides();
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "edgeseal archive",
    max: CONNECTIONS,
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    keepAlive: true,
    types,
  });
  // A connection that breaks is dropped, and the query that needs it says why.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

export class PostgresDatabase implements Database {
  readonly kind = "postgres";
  readonly #pool: Promise<Pool>;
  /** The pool would count a wait for its turn as a failure to connect. */
  readonly #limiter = createLimiter(CONNECTIONS);

  constructor(url: string) {
    this.#pool = openPool(url);
  }

  prepare(): Promise<void> {
    return this.write(async (session) => {
      await session.query(`SELECT pg_advisory_xact_lock(${SCHEMA_LOCK})`);
      // So a user that may not create tables can use those that are there.
      const made = await session.query(`SELECT 1 WHERE to_regclass('${tableOf("format")}') IS NOT NULL`);
      if (made.length > 0) return;
      await session.apply(
        schemaSql({ number: "bigint", bytes: "bytea" }).map((sql) => ({ sql, values: [] })),
      );
    });
  }

  read<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#transaction(BEGIN_READ, work);
  }

  write<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#transaction(BEGIN_WRITE, work);
  }

  /** A table's files do not shrink when its rows are deleted, so this goes by our own count. */
  async size(): Promise<{ bytes: number }> {
    const sql = `SELECT COALESCE(SUM(bytes + topics * ${TOPIC_BYTES}), 0) FROM @parts`;
    const [[bytes] = [0]] = await this.read((session) => session.query<[number]>(sql));
    return { bytes };
  }

  /** PostgreSQL's autovacuum does this. */
  async shrink(): Promise<void> {}

  async close(): Promise<void> {
    await (await this.#pool).end();
  }

  #transaction<Result>(begin: string, work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#limiter(async () => {
      const client = await (await this.#pool).connect().catch(ArchiveError.rethrow);
      let sound = false;
      try {
        await client.query(begin).catch(ArchiveError.rethrow);
        const result = await work(sessionOf(client));
        await client.query("COMMIT").catch(ArchiveError.rethrow);
        sound = true;
        return result;
      } finally {
        // Closing the connection undoes the transaction.
        client.release(!sound);
      }
    });
  }
}
