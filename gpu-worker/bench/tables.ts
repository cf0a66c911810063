// The tables of docs/performance.md.
import { type Results, SUITES, type Suite, suites } from "./results.ts";

// Park and Seo's Tables 8 to 10: nanoseconds for 6,400 messages.
const PAPER_BATCH = 6400;
const PAPER = {
  "estate-tweaes": {
    c: 127_842_877,
    opencl: 19_088_500,
    shuffled: 20_589_394,
    chromium: 142_775_000,
    firefox: 141_000_000,
  },
  "sestate-tweaes": {
    c: 116_813_270,
    opencl: 15_966_333,
    shuffled: 24_192_899,
    chromium: 123_155_001,
    firefox: 120_000_000,
  },
  "estate-twegift": {
    c: 2_897_251_400,
    opencl: 1_958_343_000,
    shuffled: undefined,
    chromium: 3_560_440_001,
    firefox: 4_490_000_000,
  },
};

// Cipher calls for 8 bytes of associated data and 80 of text.
const STANDARD_CALLS = 12;

// Revised CHAM's rounds over those of the CHAM in Crypto++.
const ROUNDS_RATIO: Record<string, number> = {
  "cham-64-128": 88 / 80,
  "cham-128-128": 112 / 80,
  "cham-128-256": 120 / 96,
};

const figure = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const times = (ratio: number) => `${figure(Number(ratio.toPrecision(ratio < 1 ? 2 : 3)))}×`;
const against = (value: number, slower: number) => `${figure(value)} (${times(slower / value)})`;

function table(header: string[], rows: string[][]): string {
  const rule = header.map((_, column) => (column === 0 ? "---" : "---:"));
  return [header, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

type SuiteRow = [label: string, cell: (suite: Suite) => string];

function bySuite(title: string, rows: SuiteRow[]): string {
  return table(
    [title, ...Object.values(SUITES)],
    rows.map(([label, cell]) => [label, ...suites.map(cell)]),
  );
}

function bothWays(
  engines: string[],
  row: (label: string, verb: string, engine: string) => SuiteRow,
): SuiteRow[] {
  return engines.flatMap((engine) =>
    ["seal", "open"].map((verb) => row(`\`${engine}\`, ${verb}`, verb, engine)),
  );
}

/** Each table by its name on the page. One that lacks a result throws MissingResult. */
export function tablesOf(results: Results): Record<string, () => string> {
  const standard = (engine: string, suite: string) => results.value("seal-standard", `${engine}:${suite}`);

  function versusPeer(label: string, name: string, engine: string, unit = 1): SuiteRow {
    return [
      label,
      (suite) => against(results.value(name, `${engine}:${suite}`) / unit, results.fastestPeer(name) / unit),
    ];
  }

  return {
    standard: () =>
      bySuite(
        "ns per message (speed against the fastest peer)",
        bothWays(["cpu", "opencl", "portable"], (label, verb, engine) =>
          versusPeer(label, `${verb}-standard`, engine),
        ),
      ),
    peers: () => {
      const cases = ["seal-standard", "open-standard", "seal-mixed", "seal-4k"];
      return table(
        ["peer, ns per message", ...cases.map((name) => `\`${name}\``)],
        results
          .subjects("seal-standard", /^peer:/)
          .map((peer) => [
            peer.slice("peer:".length),
            ...cases.map((name) => figure(results.value(name, peer))),
          ]),
      );
    },
    mixed: () => {
      const callsRatio = results.value("mixed-length", "workload") / STANDARD_CALLS;
      return bySuite(
        "cost of a cipher call, mixed against standard",
        bothWays(["cpu", "opencl"], (label, verb, engine) => [
          label,
          (suite) => {
            const cost = (name: string) => results.value(`${verb}-${name}`, `${engine}:${suite}`);
            return times(cost("mixed") / callsRatio / cost("standard"));
          },
        ]),
      );
    },
    straggler: () =>
      bySuite(
        "µs: the short ones + the long one → together",
        ["cpu", "opencl"].map((engine) => [
          `\`${engine}\``,
          (suite) => {
            const batch = (name: string, size: number) =>
              figure((results.value(name, `${engine}:${suite}`) * size) / 1000);
            return `${batch("seal-standard", PAPER_BATCH)} + ${batch("seal-256k", 1)} → ${batch("seal-straggler", PAPER_BATCH + 1)}`;
          },
        ]),
      ),
    losses: () =>
      bySuite(
        "µs per message (speed against the fastest peer)",
        ["cpu", "opencl"].flatMap((engine) => [
          versusPeer(`\`${engine}\`, one message of 4 KiB`, "seal-4k", engine, 1000),
          versusPeer(`\`${engine}\`, one message of 80 bytes`, "seal-batch-1", engine, 1000),
          versusPeer(`\`${engine}\`, the mixed batch`, "seal-mixed", engine, 1000),
        ]),
      ),
    "table-8": () =>
      bySuite("ns per message (speed against plain C)", [
        ["paper: reference C", (suite) => figure(PAPER[suite].c / PAPER_BATCH)],
        [
          "paper: OpenCL",
          (suite) => against(PAPER[suite].opencl / PAPER_BATCH, PAPER[suite].c / PAPER_BATCH),
        ],
        ["`plain`", (suite) => figure(standard("plain", suite))],
        ...["baseline", "tweaks", "unrolled", "ttable", "cooperative", "scalar"]
          .map((kernel) => `opencl-${kernel}`)
          .concat("opencl", "cpu")
          .map(
            (engine): SuiteRow => [
              `\`${engine}\``,
              (suite) => against(standard(engine, suite), standard("plain", suite)),
            ],
          ),
      ]),
    "table-9": () =>
      bySuite("time against unshuffled T-tables", [
        [
          "paper: shuffled",
          (suite) => (PAPER[suite].shuffled ? times(PAPER[suite].shuffled / PAPER[suite].opencl) : ""),
        ],
        ...["opencl-ttable-shuffled", "opencl"].map(
          (engine): SuiteRow => [
            `\`${engine}\``,
            (suite) =>
              PAPER[suite].shuffled ? times(standard(engine, suite) / standard("opencl-ttable", suite)) : "",
          ],
        ),
      ]),
    "table-10": () =>
      bySuite(
        "time of WebAssembly against plain C",
        (["chromium", "firefox"] as const).flatMap((browser): SuiteRow[] => [
          [
            `paper: ${browser === "chromium" ? "Chrome" : "Firefox"}`,
            (suite) => times(PAPER[suite][browser] / PAPER[suite].c),
          ],
          ...["single", "batch"].map(
            (size): SuiteRow => [
              `\`${browser}-${size}\``,
              (suite) =>
                times(results.value(`${browser}-${size}`, `wasm:${suite}`) / standard("plain", suite)),
            ],
          ),
        ]),
      ),
    suites: () =>
      table(
        [
          "ns per message",
          "`seal-standard`",
          "`open-standard`",
          "`seal-mixed`",
          "`seal-4k`",
          "`portable`, standard",
        ],
        results
          .subjects("seal-standard", /^(cpu|opencl):(?!s?estate)/)
          .map((subject) => [
            `\`${subject}\``,
            ...["seal-standard", "open-standard", "seal-mixed", "seal-4k"].map((name) =>
              figure(results.value(name, subject)),
            ),
            subject.startsWith("cpu:") ? figure(standard("portable", subject.slice("cpu:".length))) : "",
          ]),
      ),
    ctr: () =>
      table(
        [
          "ns for 4 KiB",
          "`cpu`",
          "gain from precomputing",
          "Crypto++",
          "speed against it",
          "round for round",
        ],
        results.subjects("ctr-4k", /^cpu:/).map((subject) => {
          const cipher = subject.slice("cpu:".length);
          const ours = results.value("ctr-4k", subject);
          const plain = results.find("ctr-4k", `cpu-no-precompute:${cipher}`);
          const peer = results.find("ctr-4k", `peer:cryptopp-${cipher}`);
          return [
            `\`${cipher}\``,
            figure(ours),
            plain ? `${Math.round((plain / ours - 1) * 100)}%` : "",
            ...(peer
              ? [figure(peer), times(peer / ours), times((peer * (ROUNDS_RATIO[cipher] ?? 1)) / ours)]
              : ["", "", ""]),
          ];
        }),
      ),
  };
}
