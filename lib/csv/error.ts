import type { OptionName } from "./options.ts";

export class CsvError extends Error {
  /**
   * `detail` is the cause and the remedy. Lines count from 1. If an `option` settles it, `detail` ends so that
   * "with --flag" can follow.
   */
  constructor(
    readonly detail: string,
    readonly line?: number,
    readonly option?: OptionName,
  ) {
    super(line === undefined ? detail : `line ${line}: ${detail}`);
  }
}

/** A cell as an error shows it. */
export function quoted(cell: string): string {
  return JSON.stringify(cell.length > 40 ? `${cell.slice(0, 40)}…` : cell);
}
