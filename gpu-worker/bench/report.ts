// Usage: npx tsx gpu-worker/bench/report.ts [RESULTS.jsonl...]
// Rewrites the marked tables of docs/performance.md, and its chart. What has no results is kept.
// Without files of `edgeseal bench --json`, it runs the benchmarks and leaves theirs in build/.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { chart } from "./chart.ts";
import { MissingResult, Results } from "./results.ts";
import { tablesOf } from "./tables.ts";

const root = resolve(import.meta.dirname, "../..");

function runBenchmark(name: string, ...flags: string[]): string {
  const file = join(root, `build/bench-${name}.jsonl`);
  const args = ["bench", name, "--json", ...flags];
  console.error(`running edgeseal ${args.join(" ")}`);
  writeFileSync(file, execFileSync(join(root, "edgeseal"), args, { stdio: ["ignore", "pipe", "inherit"] }));
  return file;
}

function unlessMissing(name: string, make: () => string): string | undefined {
  try {
    return make();
  } catch (error) {
    if (!(error instanceof MissingResult)) throw error;
    console.error(`kept ${name} as it was: ${error.message}`);
    return undefined;
  }
}

const given = process.argv.slice(2);
const results = new Results(
  given.length > 0 ? given : [runBenchmark("crypto"), runBenchmark("wasm", "--quick")],
);
const tables = tablesOf(results);

const page = join(root, "docs/performance.md");
const marked = /<!-- ([\w-]+) -->\n.*?<!-- end -->/gs;
const updated = readFileSync(page, "utf8").replace(marked, (old, name: string) => {
  const make = tables[name];
  const content = make && unlessMissing(name, make);
  return content ? `<!-- ${name} -->\n\n${content}\n\n<!-- end -->` : old;
});
writeFileSync(page, updated);

const svg = unlessMissing("the chart", () => chart(results));
if (svg) writeFileSync(join(root, "docs/performance.svg"), svg);
