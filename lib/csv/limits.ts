import { CsvError } from "./error.ts";

/** Within these, the time that a file takes is linear in its size. */
export interface Limits {
  /** Blank ones included. */
  lines: number;
  /** Below the header. */
  rows: number;
  rowCharacters: number;
  /** In the header. */
  columns: number;
}

/** A row that is larger than a frame could not be sent, and spreadsheets end at this many columns. */
export const USUAL_LIMITS: Limits = {
  lines: Number.POSITIVE_INFINITY,
  rows: Number.POSITIVE_INFINITY,
  rowCharacters: 1024 * 1024,
  columns: 16_384,
};

export function pastLimit(limit: number, unit: string, remedy: string, line?: number): CsvError {
  return new CsvError(`the limit is ${limit.toLocaleString("en")} ${unit}; ${remedy}`, line);
}
