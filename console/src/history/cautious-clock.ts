const JUMP_MS = 60_000;
const BELIEVED_AFTER_MS = 3_600_000;

/** The time for deciding what is too old. A clock that jumps ahead must not delete history before it is put right. */
export class CautiousClock {
  #offsetMs: number | undefined;
  #jumpedAtMs: number | undefined;

  now(wallMs = Date.now(), steadyMs = performance.now()): number {
    const hasJumped = wallMs - steadyMs > (this.#offsetMs ?? Number.POSITIVE_INFINITY) + JUMP_MS;
    this.#jumpedAtMs = hasJumped ? (this.#jumpedAtMs ?? steadyMs) : undefined;
    if (steadyMs >= (this.#jumpedAtMs ?? Number.NEGATIVE_INFINITY) + BELIEVED_AFTER_MS)
      this.#offsetMs = wallMs - steadyMs;
    return Math.round(steadyMs + (this.#offsetMs ?? 0));
  }
}
