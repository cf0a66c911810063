// The database that a backup reads the archive from, or that a restore puts it into.
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  ArchiveError,
  type Database,
  type Row,
  type Session,
  select,
} from "../../../lib/archive/database.ts";
import { idsAfter, places } from "../../../lib/archive/rows.ts";
import { openDatabase } from "../../../lib/archive/settings.ts";
import { type Place, type Vault, VaultError } from "../../../proto/ts/vault.ts";
import { SQLITE_FILE } from "../local/data-folder.ts";

const SQLITE_FILES = ["-wal", "-shm", ""].map((suffix) => SQLITE_FILE + suffix);
const DAMAGE = /malformed|not a database/;

function opens(vault: Vault, place: Place, sealed: Buffer): boolean {
  try {
    vault.open(place, sealed);
    return true;
  } catch (error) {
    if (error instanceof VaultError) return false;
    throw error;
  }
}

export const isSealedFor = (vault: Vault, { serial, sealed }: Row<"format">): boolean =>
  opens(vault, places.format(serial), sealed);

export class ArchiveSite {
  #database: Database;

  private constructor(
    private readonly place: string,
    database: Database,
  ) {
    this.#database = database;
  }

  /** Runs `work` with the site that `place` names, if it names one. A failure of the database says which it is. */
  static async use<Result>(
    place: string | undefined,
    work: (site: ArchiveSite | undefined) => Promise<Result>,
  ): Promise<Result> {
    const database = openDatabase(place);
    if (!place || !database) return work(undefined);
    const site = new ArchiveSite(place, database);
    try {
      return await work(site);
    } catch (error) {
      if (!(error instanceof ArchiveError)) throw error;
      throw new Error(`cannot use ${site.title}: ${error.message}; mend it, or give another --archive`);
    } finally {
      await site.database.close();
    }
  }

  get database(): Database {
    return this.#database;
  }

  /** PostgreSQL's URL is left out, since a password can be in several parts of it. */
  get title(): string {
    return `the archive in ${this.database.kind === "sqlite" ? resolve(this.place) : "PostgreSQL"}`;
  }

  /** Undefined if there is no archive here. It makes none. */
  async format(): Promise<Row<"format"> | undefined> {
    const { database } = this;
    const isSqlite = database.kind === "sqlite";
    if (isSqlite && !this.#files().some(existsSync)) return undefined;
    const hasTable = isSqlite
      ? "SELECT 1 FROM sqlite_schema WHERE name = '@format'"
      : "SELECT 1 WHERE to_regclass('@format') IS NOT NULL";
    return database.read(async (session) =>
      (await session.query(hasTable)).length > 0 ? (await select(session, "format", ""))[0] : undefined,
    );
  }

  /** The format's row is from its first day. The newest chunks show whether a later key has been in use since. */
  async opensUnder(vault: Vault, format: Row<"format">): Promise<boolean> {
    const newestOpens = async (session: Session, part: number): Promise<boolean> => {
      const newest = "WHERE id > ? AND id < ? ORDER BY id DESC LIMIT 1";
      const [chunk] = await select(session, "chunks", newest, idsAfter(part), idsAfter(part + 1));
      return !chunk || opens(vault, places.chunk(chunk), chunk.sealed);
    };
    if (!isSealedFor(vault, format)) return false;
    return this.database.read(async (session) => {
      for (let part = 0; part < format.parts; part++) if (!(await newestOpens(session, part))) return false;
      return true;
    });
  }

  /** Whether SQLite's file is past use. It reads all of it. */
  async isDamaged(): Promise<boolean> {
    if (this.database.kind !== "sqlite" || !this.#files().some(existsSync)) return false;
    try {
      const verdict = await this.database.read((session) => session.query("PRAGMA integrity_check(1)"));
      return String(verdict[0]?.[0]) !== "ok";
    } catch (error) {
      if (error instanceof ArchiveError && DAMAGE.test(error.message)) return true;
      throw error;
    }
  }

  /** No SQL can empty a damaged file. */
  async removeFiles(): Promise<void> {
    await this.database.close();
    for (const path of this.#files()) rmSync(path, { force: true });
    this.#database = openDatabase(this.place) as Database;
  }

  #files(): string[] {
    return SQLITE_FILES.map((name) => join(this.place, name));
  }
}
