// Builds the test firmware, and runs it under a simulator.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import SUITES from "../../../proto/suites.json" with { type: "json" };

const root = resolve(import.meta.dirname, "../../..");

export const PROCESSORS = ["atmega128", "rv32i"] as const;
export type Processor = (typeof PROCESSORS)[number];

const suites = SUITES.map(({ name }) => name);
export const SIMPIRA = ["simpira-em-eax", "simpira-em-eax-assembly"];
export const LIBRARIES = [...suites, "simpira-em-eax-assembly"];

// known_answers.c holds a message in this much of the ATmega128's 4 KiB.
const MEMORY_BYTES = 1200;
// A simulated AVR is slow.
const MAX_SUITE_BYTES = 4000;

function readVectors(file: string): Record<string, string>[] {
  const lines = readFileSync(join(root, "proto/vectors", file), "utf8").trim();
  return lines.split("\n").map((line) => JSON.parse(line));
}

const allVectors = [
  ...readVectors("estate-long.jsonl").map((v) => [v.suite, v.key, v.nonce, v.ad, v.plaintext, v.sealed]),
  ...readVectors("ciphers-generated.jsonl")
    .filter(({ op }) => op === "seal")
    .map((v) => [v.alg, v.key, v.nonce, v.ad, v.msg, v.out]),
];

/** The shortest of a library's vectors, each as key, nonce, associated data, plaintext and sealed text. */
export function vectorsOf(library: string): Buffer[][] {
  const memoryFor = (fields: Buffer[]) => Buffer.concat(fields.toSpliced(3, 1)).length;
  let total = 0;
  return allVectors
    .filter(([suite]) => suite === library.replace("-assembly", ""))
    .map((row) => row.slice(1).map((hex) => Buffer.from(hex ?? "", "hex")))
    .sort((a, b) => memoryFor(a) - memoryFor(b))
    .filter((fields) => {
      total += memoryFor(fields);
      return memoryFor(fields) <= MEMORY_BYTES && total <= MAX_SUITE_BYTES;
    });
}

function writeVectors(file: string, suite: string): void {
  const fields = vectorsOf(suite).flat();
  const bytes = fields.flatMap((field) => [field.length & 255, field.length >> 8, ...field]);
  const source = `#include "test/board.h"\nconst uint8_t vectors[] IN_FLASH = {${bytes},0,0};\n`;
  if (!existsSync(file) || readFileSync(file, "utf8") !== source) writeFileSync(file, source);
}

const folderOf = (processor: Processor) => join(root, "build/mcu", processor);
const pathOf = (processor: Processor, firmware: string) => join(folderOf(processor), "test", firmware);

function cmake(...args: string[]): void {
  const setup = join(root, "setup/setup.sh");
  const { status, stdout, stderr } = spawnSync(setup, ["exec", "cmake", ...args], { encoding: "utf8" });
  if (status !== 0)
    throw new Error(`cmake failed; \`edgeseal test\` installs the compilers\n${stdout}${stderr}`);
}

export function build(processor: Processor): void {
  const folder = folderOf(processor);
  mkdirSync(join(folder, "vectors"), { recursive: true });
  for (const suite of suites) writeVectors(join(folder, "vectors", `${suite}.c`), suite);
  const options = [`-DEDGESEAL_SUITES=${suites.join(";")}`, "-DEDGESEAL_TESTS=ON", "-GNinja"];
  cmake(
    "-S",
    join(root, "native/mcu"),
    "-B",
    folder,
    "--toolchain",
    `${processor}/toolchain.cmake`,
    ...options,
  );
  cmake("--build", folder, "--parallel", `${availableParallelism()}`);
}

// qemu's log lists the instructions of each block once, and has a line for every time that one runs.
function countInstructions(log: string): number[] {
  const lengths = new Map<number, number>();
  for (const [listing, address = ""] of log.matchAll(/^(0x\w+):.*\n(?:0x.*\n)*/gm)) {
    lengths.set(Number(address), listing.split("\n").length - 1);
  }
  const counts = [];
  let executed = 0;
  for (const [, address, name] of log.matchAll(/^Trace .*\[\w+\/(\w+)\/.*\] (.*)$/gm)) {
    if (name === "stop_count") counts.push(executed);
    executed = name === "start_count" ? 0 : executed + (lengths.get(Number(`0x${address}`)) ?? Number.NaN);
  }
  return counts;
}

/** The values that the firmware reported, by name. `count` is in cycles or instructions, if `counting`. */
export function run(processor: Processor, firmware: string, counting = false): Record<string, number[]> {
  const path = pathOf(processor, firmware);
  const log = `${path}.log`;
  const tracing = { QEMU_LOG: "in_asm,exec,nochain", QEMU_LOG_FILENAME: log };
  const [simulator = "", ...args] =
    processor === "rv32i" ? ["qemu-riscv32", path] : ["simavr", "-m", processor, "-f", "16000000", path];
  const { error, status, stdout, stderr } = spawnSync(simulator, args, {
    encoding: "latin1",
    timeout: 600_000,
    env: { ...process.env, ...(counting && tracing) },
  });
  if (status !== 0) throw new Error(`${simulator} ${firmware} failed: ${error ?? stderr.slice(-500)}`);

  const reported: Record<string, number[]> = {};
  // simavr colours each line, and a colour's code ends in "m".
  for (const [, name = "", hex = ""] of (stdout + stderr).matchAll(/(?:^|\dm)([a-z]+)=([0-9a-f]{8})/gm)) {
    reported[name] = [...(reported[name] ?? []), Number.parseInt(hex, 16)];
  }
  if (counting && processor === "rv32i") {
    reported.count = countInstructions(readFileSync(log, "latin1"));
    rmSync(log);
  }
  // The first count is of nothing: it is what counting itself costs.
  const [empty = 0, ...counts] = reported.count ?? [];
  return { ...reported, count: counts.map((count) => count - empty) };
}

export function sizeOf(processor: Processor, firmware: string): { flash: number; ram: number } {
  const program = processor === "rv32i" ? "riscv64-unknown-elf-size" : "avr-size";
  const line =
    execFileSync(program, [pathOf(processor, firmware)], { encoding: "utf8" }).split("\n")[1] ?? "";
  const [text = 0, data = 0, bss = 0] = line.trim().split(/\s+/).map(Number);
  return { flash: text + data, ram: data + bss };
}
