import { CsvError, readTable, type Table } from "../../../lib/csv/index.ts";
import type { ClientDefaults } from "../../api/index.ts";
import { Refusal } from "../problem.ts";
import type { ImportRow } from "./importer.ts";

const MOST_ROWS = 100_000;

function refuse(detail: string, line?: number): never {
  if (line === undefined) throw new Refusal(400, "bad_import", `nothing was imported: ${detail}`);
  throw new Refusal(400, "bad_import", `nothing was imported: line ${line}: ${detail}`, {
    errors: [{ line, detail }],
  });
}

function tableOf(bytes: Uint8Array): Table {
  try {
    return readTable(bytes, { key: "name" });
  } catch (error) {
    if (error instanceof CsvError) refuse(error.detail, error.line);
    throw error;
  }
}

/** A column other than `name`, `role` and `suite` is an attribute. An empty cell sets nothing. */
export function readClientList(bytes: Uint8Array, defaults: ClientDefaults): ImportRow[] {
  const { columns, rows } = tableOf(bytes);
  if (rows.length > MOST_ROWS) refuse(`an import takes up to ${MOST_ROWS} rows; split the file`);
  const fields = columns.map((column) => column.replaceAll(" ", "_"));
  if (new Set(fields).size < fields.length)
    refuse("two columns differ only by a space or an underscore; rename one");
  return rows.map(({ line, cells }) => {
    const given = cells.map((cell, index) => [fields[index], cell]).filter(([, cell]) => cell);
    const {
      name = "",
      role = defaults.role,
      suite = defaults.suite,
      ...attributes
    } = Object.fromEntries(given);
    return { line, client: { ...defaults, name, role, suite: suite?.toLowerCase(), attributes } };
  });
}
