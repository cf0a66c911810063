// What the archive needs of SQLite and of PostgreSQL. The same SQL runs on both.
import {
  type Column,
  columnsOf,
  type TableName,
  tableNames,
  tableOf,
  tables,
} from "../../proto/ts/archive.ts";
import type { SqlValue } from "./addon.ts";

export type Row<Name extends TableName> = { [Key in Column<Name>]: Key extends "sealed" ? Buffer : number };

/** `@chunks` in its SQL names a table, and `?` takes the next value. */
export interface Statement {
  sql: string;
  values: SqlValue[];
}

export interface Insertion {
  table: TableName;
  /** With the table's columns, in order. */
  rows: SqlValue[][];
  /** The assignments for a row whose key is taken. `was` is that row, and `excluded` the new one. */
  merge?: string;
}

export type Change = Statement | Insertion;

export interface Session {
  query<Values extends SqlValue[]>(sql: string, ...values: SqlValue[]): Promise<Values[]>;
  apply(changes: Change[]): Promise<void>;
}

export interface Database {
  readonly kind: "sqlite" | "postgres";
  /** Makes the tables that are missing. */
  prepare(): Promise<void>;
  /** `work` sees one moment of the database. */
  read<Result>(work: (session: Session) => Promise<Result>): Promise<Result>;
  /** Resolves once the changes are on disk. If `work` throws, none is made. */
  write<Result>(work: (session: Session) => Promise<Result>): Promise<Result>;
  /** `freeBytes` is what new messages may take. */
  size(): Promise<{ bytes: number; freeBytes?: number }>;
  /** Gives the room of deleted rows back. `thoroughly` waits a while for readers, so as to leave no copy in a journal. */
  shrink(thoroughly?: boolean): Promise<void>;
  close(): Promise<void>;
}

/** The database failed, or is not one that this system can use. */
export class ArchiveError extends Error {
  /** Node's network errors have no message when there are several addresses. */
  static rethrow(error: Error): never {
    throw new ArchiveError((error instanceof AggregateError ? error.errors[0] : error).message);
  }
}

export const statement = (sql: string, ...values: SqlValue[]): Statement => ({ sql, values });

export function insertion<Name extends TableName>(
  table: Name,
  rows: Record<Column<Name>, SqlValue>[],
  merge?: string,
): Insertion {
  const columns = columnsOf(table);
  return { table, rows: rows.map((row) => columns.map((column) => row[column])), merge };
}

/** For SQL's IN. The numbers are ids of our own, and an empty list matches nothing. */
export const listOf = (ids: readonly number[]): string => `(${ids.join(",") || "NULL"})`;

export async function select<Name extends TableName, Key extends Column<Name> = Column<Name>>(
  session: Session,
  table: Name | [table: Name, ...columns: Key[]],
  rest: string,
  ...values: SqlValue[]
): Promise<Pick<Row<Name>, Key>[]> {
  const [name, ...columns] = typeof table === "string" ? [table, ...columnsOf(table)] : table;
  const rows = await session.query(`SELECT ${columns.join(",")} FROM @${name} ${rest}`, ...values);
  return rows.map((row) => {
    const named: Record<string, unknown> = {};
    for (const [at, column] of columns.entries()) named[column] = row[at];
    return named as Pick<Row<Name>, Key>;
  });
}

export const withTables = (sql: string): string => sql.replace(/@(\w+)/g, (_, name) => tableOf(name));

export function insertSql({ table, merge }: Insertion, rowCount: number): string {
  const row = `(${columnsOf(table).map(() => "?")})`;
  const onConflict = merge ? `ON CONFLICT (${tables[table].key}) DO UPDATE SET ${merge}` : "";
  return `INSERT INTO @${table} AS was VALUES ${Array(rowCount).fill(row)} ${onConflict}`;
}

export function schemaSql(types: { number: string; bytes: string }): string[] {
  return tableNames.flatMap((name) => {
    const { key, indexes } = tables[name];
    const columns = columnsOf(name).map((it) => `${it} ${it === "sealed" ? types.bytes : types.number}`);
    return [
      `CREATE TABLE IF NOT EXISTS @${name} (${columns}, PRIMARY KEY (${key}))`,
      ...Object.entries(indexes).map(
        ([index, definition]) =>
          `CREATE INDEX IF NOT EXISTS ${tableOf(name)}_${index} ON @${name} ${definition}`,
      ),
    ];
  });
}
