import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { join } from "node:path";
import { createLimiter } from "../service/limiter.ts";
import { addon, type SqliteConnection, type SqlValue } from "./addon.ts";
import { ArchiveError, type Database, insertSql, type Session, schemaSql, withTables } from "./database.ts";

const READERS = 6;
/** Left free on the disk. Deleting needs room for its journal, and Redis may be on the same disk. */
const RESERVE = { bytes: 256 * 1024 * 1024, share: 1 / 4 };
const SETTINGS = [
  // The log is trimmed of what has been committed here.
  "PRAGMA synchronous = FULL",
  "PRAGMA journal_size_limit = 4194304",
  // What is deleted is sealed, and shrink() removes it.
  "PRAGMA secure_delete = FAST",
  "PRAGMA temp_store = MEMORY",
];

class Connection implements Session {
  readonly #native: SqliteConnection;
  /** Goes with the next call, which saves a trip to the thread pool. */
  #pending = SETTINGS;

  constructor(path: string) {
    this.#native = new (addon().SqliteConnection)(path);
  }

  async query<Values extends SqlValue[]>(sql: string, ...values: SqlValue[]): Promise<Values[]> {
    return (await this.#run([{ sql, runs: [values] }])) as Values[];
  }

  async apply(changes: Parameters<Session["apply"]>[0]): Promise<void> {
    await this.#run(
      changes.map((it) =>
        "sql" in it ? { sql: it.sql, runs: [it.values] } : { sql: insertSql(it, 1), runs: it.rows },
      ),
    );
  }

  /** After an error, this connection must be closed, which undoes the transaction. */
  async transaction<Result>(begin: string, work: (session: Session) => Promise<Result>): Promise<Result> {
    this.#pending = [...this.#pending, begin];
    const result = await work(this);
    await this.query("COMMIT");
    return result;
  }

  async close(): Promise<void> {
    await this.#native.close();
  }

  #run(statements: Parameters<SqliteConnection["run"]>[0]): Promise<SqlValue[][]> {
    const all = [...this.#pending.map((sql) => ({ sql, runs: [[]] })), ...statements];
    this.#pending = [];
    return this.#native
      .run(all.map(({ sql, runs }) => ({ sql: withTables(sql), runs })))
      .catch(ArchiveError.rethrow);
  }
}

export class SqliteDatabase implements Database {
  readonly kind = "sqlite";
  readonly #path: string;
  readonly #idle: Connection[] = [];
  readonly #reading = createLimiter(READERS);
  readonly #writing = createLimiter(1);
  #closed = false;

  constructor(private readonly folder: string) {
    this.#path = join(folder, "archive.sqlite");
  }

  async prepare(): Promise<void> {
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      // Closing a file drops every lock that this process has on it, so one that SQLite may have open is left alone.
      if (!existsSync(this.#path)) closeSync(openSync(this.#path, "wx", 0o600));
    } catch (error) {
      if (!existsSync(this.#path)) ArchiveError.rethrow(error as Error);
    }
    await this.#use(this.#writing, async (connection) => {
      const [[made = 0] = []] = await connection.query<[number]>("SELECT COUNT(*) FROM sqlite_schema");
      // So an archive on a full disk can still be read.
      if (made > 0) return;
      await connection.query("PRAGMA auto_vacuum = INCREMENTAL");
      await connection.query("PRAGMA journal_mode = WAL");
      const schema = schemaSql({ number: "INTEGER", bytes: "BLOB" }).map((sql) => ({ sql, values: [] }));
      await connection.transaction("BEGIN IMMEDIATE", (session) => session.apply(schema));
    });
  }

  read<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#use(this.#reading, (connection) => connection.transaction("BEGIN", work));
  }

  async write<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    try {
      return await this.#use(this.#writing, (connection) => connection.transaction("BEGIN IMMEDIATE", work));
    } catch (error) {
      // If the disk is full, emptying the journal may make room for the next attempt.
      if (error instanceof ArchiveError) await this.#checkpoint("TRUNCATE").catch(() => {});
      throw error;
    }
  }

  async size(): Promise<{ bytes: number; freeBytes: number }> {
    const [[bytes, spare] = [0, 0]] = await this.read((session) =>
      session.query<[number, number]>(
        `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
      ),
    );
    const { bavail, blocks, bsize } = await statfs(this.folder).catch(ArchiveError.rethrow);
    const reserve = Math.min(RESERVE.bytes, blocks * bsize * RESERVE.share);
    return { bytes, freeBytes: Math.max(0, bavail * bsize + spare - reserve) };
  }

  async shrink(thoroughly = false): Promise<void> {
    // In steps, so that other writers get their turns.
    for (
      let [left, before] = [Number.MAX_SAFE_INTEGER, Number.POSITIVE_INFINITY];
      left > 0 && left < before;
    ) {
      before = left;
      left = await this.write(async (session) => {
        await session.query("PRAGMA incremental_vacuum(2048)");
        return (await session.query<[number]>("PRAGMA freelist_count"))[0]?.[0] ?? 0;
      });
    }
    await this.#checkpoint(thoroughly ? "TRUNCATE" : "PASSIVE");
  }

  #checkpoint(mode: "PASSIVE" | "TRUNCATE"): Promise<unknown> {
    return this.#use(this.#writing, (connection) => connection.query(`PRAGMA wal_checkpoint(${mode})`));
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const connection of this.#idle.splice(0)) await connection.close();
  }

  #use<Result>(
    limiter: ReturnType<typeof createLimiter>,
    work: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    return limiter(async () => {
      const connection = this.#idle.pop() ?? new Connection(this.#path);
      let sound = false;
      try {
        const result = await work(connection);
        sound = true;
        return result;
      } finally {
        if (sound && !this.#closed) this.#idle.push(connection);
        else await connection.close();
      }
    });
  }
}
