// The archive's tables, and the places that its values are sealed for.
import tables from "../archive/tables.json" with { type: "json" };

export { tables };
export type TableName = keyof typeof tables;
export type Column<Name extends TableName> = keyof (typeof tables)[Name]["columns"] & string;

export const tableNames = Object.keys(tables) as TableName[];

/** Its name in the database, which other programs may share. */
export const tableOf = (name: TableName): string => `edgeseal_archive_${name}`;

export function columnsOf<Name extends TableName>(name: Name): Column<Name>[] {
  return Object.keys(tables[name].columns) as Column<Name>[];
}

export const ARCHIVE_PLACE = "archive:";

/** A chunk's field begins as a log entry's id does, so that a retired key is held to the same positions. */
export const chunksPlaceOf = (partition: number): string => `${ARCHIVE_PLACE}{${partition}}:chunks`;
