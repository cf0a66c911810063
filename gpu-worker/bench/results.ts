// The JSON lines of `edgeseal bench`, for the report.
import { readFileSync } from "node:fs";

export const SUITES = { "estate-tweaes": "TweAES", "sestate-tweaes": "sESTATE", "estate-twegift": "TweGIFT" };
export type Suite = keyof typeof SUITES;
export const suites = Object.keys(SUITES) as Suite[];

type Row = { case: string; subject: string; value: number };

export class MissingResult extends Error {}

export class Results {
  readonly rows: Row[];

  constructor(files: string[]) {
    const lines = files.flatMap((file) => readFileSync(file, "utf8").split("\n"));
    this.rows = lines.filter((line) => line.trim()).map((line) => JSON.parse(line.trim()));
  }

  find(name: string, subject: string): number | undefined {
    return this.rows.findLast((row) => row.case === name && row.subject === subject)?.value;
  }

  value(name: string, subject: string): number {
    const value = this.find(name, subject);
    if (value === undefined) throw new MissingResult(`no result for ${name} ${subject}`);
    return value;
  }

  subjects(name: string, pattern: RegExp): string[] {
    const rows = this.rows.filter((row) => row.case === name && pattern.test(row.subject));
    if (rows.length === 0) throw new MissingResult(`no result for ${name} ${pattern}`);
    return [...new Set(rows.map((row) => row.subject))];
  }

  fastestPeer(name: string): number {
    return Math.min(...this.subjects(name, /^peer:/).map((peer) => this.value(name, peer)));
  }

  batchSizes(): number[] {
    const sizes = this.rows.flatMap((row) => /^seal-batch-(\d+)$/.exec(row.case)?.slice(1) ?? []);
    if (sizes.length === 0) throw new MissingResult("no results for seal-batch-*");
    return [...new Set(sizes.map(Number))].sort((a, b) => a - b);
  }
}
