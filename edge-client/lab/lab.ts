// Loads, checks and times the suites and the comparison variants.
import { randomBytes } from "@noble/hashes/utils.js";
import type { Ciphers } from "../../native/ts/ciphers.ts";
import { loadWasmCiphers } from "../../native/ts/wasm.ts";
import { SIZE_BYTES } from "../../proto/ts/frames.ts";
import { type Suite, suites } from "../../proto/ts/suites.ts";
import { describe } from "../src/errors.ts";
import { checkSuite, checkVariant, type KnownAnswer } from "./checks.ts";
import { nextTask, race, type Trial } from "./timing.ts";
import { loadVariants, type Variant } from "./variants/index.ts";

/** bundle.ts fills this in. */
declare const KNOWN_ANSWERS: KnownAnswer[];

export const WORKLOADS = [
  { label: "One reading of 80 bytes", messages: 1, bytes: 80 },
  { label: "A backlog of 256 readings", messages: 256, bytes: 80 },
  { label: "One message of 4 KiB", messages: 1, bytes: 4096 },
];
export type Workload = (typeof WORKLOADS)[number];
const VARIANT_BYTES = 4096;

export interface SuiteResult {
  suite: Suite;
  /** Set once it has passed all of `answers`. */
  ciphers?: Ciphers;
  answers: KnownAnswer[];
  problem?: string;
  nsPerMessage: Map<Workload, number>;
}

export interface VariantResult {
  variant: Variant;
  problem?: string;
  megabytesPerSecond?: number;
}

/** Seals as the SDK does, into a frame. */
function suiteTrial(result: SuiteResult, ciphers: Ciphers, workload: Workload): Trial {
  const { id, keyBytes, tagBytes } = result.suite;
  const run = { suite: id, key: randomBytes(keyBytes), ad: randomBytes(8), firstCounter: 0 };
  const messages = Array.from({ length: workload.messages }, () => randomBytes(workload.bytes));
  const frame = new Uint8Array(workload.messages * (SIZE_BYTES + workload.bytes + tagBytes));
  return {
    run: () => ciphers.sealRun(run, messages, frame, 0),
    report: (ms) => result.nsPerMessage.set(workload, (ms * 1e6) / workload.messages),
  };
}

function variantTrial(result: VariantResult): Trial {
  const { encrypt, published } = result.variant;
  const blocks = randomBytes(VARIANT_BYTES);
  return {
    run: () => encrypt(published.key, blocks),
    report(ms) {
      result.megabytesPerSecond = VARIANT_BYTES / (ms * 1000);
    },
  };
}

export class Lab {
  readonly suites: SuiteResult[] = suites.map((suite) => ({
    suite,
    answers: KNOWN_ANSWERS.filter((answer) => answer.suite === suite.name),
    nsPerMessage: new Map(),
  }));
  variants: VariantResult[] = [];
  stage: "checking" | "timing" | "done" = "checking";
  /** Of the timing, from 0 to 1. */
  progress = 0;
  problem: string | undefined;
  readonly #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  async start(): Promise<void> {
    await Promise.all(this.suites.map((result) => this.#check(result)));
    try {
      const variants = await loadVariants();
      this.variants = variants.map((variant) => {
        const peer = variants.find(
          ({ cipher, language }) => cipher === variant.cipher && language !== variant.language,
        );
        return { variant, problem: checkVariant(variant, peer as Variant) };
      });
    } catch (cause) {
      this.problem = `The comparisons cannot run in this browser: ${describe(cause)}`;
    }
    await this.time();
  }

  /** What failed its check is not timed. */
  async time(): Promise<void> {
    this.stage = "timing";
    const trials = [
      ...WORKLOADS.flatMap((workload) =>
        this.suites.flatMap((result) => (result.ciphers ? suiteTrial(result, result.ciphers, workload) : [])),
      ),
      ...this.variants.filter(({ problem }) => !problem).map(variantTrial),
    ];
    await race(trials, (share) => {
      this.progress = share;
      this.#changed();
    });
    this.stage = "done";
    this.#changed();
  }

  async #check(result: SuiteResult): Promise<void> {
    try {
      const ciphers = await loadWasmCiphers(result.suite.name);
      await nextTask();
      result.problem = checkSuite(ciphers, result.suite, result.answers);
      if (!result.problem) result.ciphers = ciphers;
    } catch (cause) {
      result.problem = describe(cause);
    }
    this.#changed();
  }
}
