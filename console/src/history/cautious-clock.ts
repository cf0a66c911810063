import { DAY_MS, HOUR_MS } from "../../../lib/service/duration.ts";

const JUMP_MS = 60_000;

/** The time for deciding what is too old. A clock that jumps ahead is believed only after an hour, in case it is put right. */
export class CautiousClock {
  #offsetMs: number | undefined;
  #jumpedAtMs: number | undefined;

  /** A start that is over a day after `lastKnownMs` counts as a jump. */
  constructor(private readonly lastKnownMs: number) {}

  now(wallMs = Date.now(), steadyMs = performance.now()): number {
    const isDoubted = this.lastKnownMs > 0 && wallMs > this.lastKnownMs + DAY_MS;
    this.#offsetMs ??= (isDoubted ? this.lastKnownMs : wallMs) - steadyMs;
    const hasJumped = wallMs - steadyMs > this.#offsetMs + JUMP_MS;
    this.#jumpedAtMs = hasJumped ? (this.#jumpedAtMs ?? steadyMs) : undefined;
    if (this.#jumpedAtMs === undefined || steadyMs >= this.#jumpedAtMs + HOUR_MS)
      this.#offsetMs = wallMs - steadyMs;
    return Math.round(steadyMs + this.#offsetMs);
  }
}
