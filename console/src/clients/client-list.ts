import { CsvError, type Row, readListWithPauses, type Table } from "../../../lib/csv/index.ts";
import { nextTurn } from "../../../lib/service/turns.ts";
import type { ClientDefaults } from "../../api/index.ts";
import { chunksInTurns } from "../in-turns.ts";
import { Refusal } from "../problem.ts";
import type { ImportRow } from "./importer.ts";

const LIMITS = {
  rows: 100_000,
  // A spreadsheet may save every line and every cell of its sheet, however few are filled.
  lines: 1_100_000,
  rowCharacters: 32_768,
  columns: 128,
};

function refuse(detail: string, line?: number): never {
  if (line === undefined) throw new Refusal(400, "bad_import", `nothing was imported: ${detail}`);
  throw new Refusal(400, "bad_import", `nothing was imported: line ${line}: ${detail}`, {
    errors: [{ line, detail }],
  });
}

async function tableOf(bytes: Uint8Array, encoding: string | undefined): Promise<Table> {
  try {
    return await readListWithPauses(bytes, { key: "name", limits: LIMITS, encoding }, nextTurn);
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const hint = error.option === "encoding" ? ' with "encoding" (--encoding)' : "";
    refuse(error.detail + hint, error.line);
  }
}

/**
 * Gives the rows a few at a time. A column other than `name`, `role` and `suite` is an attribute, and an empty
 * cell sets nothing. The reader gives headers in lower case, so the column `Site` fills `{site}`.
 */
export async function* readClientList(
  bytes: Uint8Array,
  { encoding, ...defaults }: ClientDefaults & { encoding?: string },
): AsyncGenerator<ImportRow[]> {
  const { columns, rows } = await tableOf(bytes, encoding);
  const fields = columns.map((column) => column.normalize("NFC").replaceAll(" ", "_"));
  if (new Set(fields).size < fields.length)
    refuse("two columns differ only by a space or an underscore; rename one");
  const toImportRow = ({ line, cells }: Row): ImportRow => {
    const given = cells.map((cell, index) => [fields[index], cell]).filter(([, cell]) => cell);
    const {
      name = "",
      role = defaults.role,
      suite = defaults.suite,
      ...attributes
    } = Object.fromEntries(given);
    return { line, client: { ...defaults, name, role, suite: suite?.toLowerCase(), attributes } };
  };
  for await (const chunk of chunksInTurns(rows)) yield chunk.map(toImportRow);
}
