import type { pb } from "../../../proto/ts/server.ts";

/** A device that has never set its clock counts from 1970 or from 2000. The worker goes by the same two figures. */
const FIRST_BELIEVED_MS = Date.UTC(2001, 0, 1);
const CLOCK_ERROR_MS = 60_000;
/** A clock that trails ours by the same amount, give or take, for this long, is slow and not replaying the past. */
const SLOW_CLOCK = { forMs: 60_000, giveOrTakeMs: 10_000 };
const MOST_SUSPECTS = 200_000;

/** Tells how old a message was when it was received. */
export class Ages {
  readonly #suspects = new Map<string, { behindMs: number; sinceMs: number }>();

  /** `source` names the sender and the topic. */
  of(source: string, { content, receivedAtMs, ageMs }: pb.Record): number {
    const capturedAtMs = content?.capturedAtMs ?? 0;
    const sentAtMs = receivedAtMs - ageMs;
    const behindMs = sentAtMs - capturedAtMs;
    if (capturedAtMs < FIRST_BELIEVED_MS || behindMs <= CLOCK_ERROR_MS) return ageMs;
    const known = this.#suspects.get(source);
    if (known && Math.abs(behindMs - known.behindMs) <= SLOW_CLOCK.giveOrTakeMs) {
      if (sentAtMs - known.sinceMs < SLOW_CLOCK.forMs) return ageMs + behindMs;
      // It follows a clock that drifts.
      known.behindMs = behindMs;
      return ageMs;
    }
    if (this.#suspects.size >= MOST_SUSPECTS) this.#suspects.clear();
    this.#suspects.set(source, { behindMs, sinceMs: sentAtMs });
    return ageMs + behindMs;
  }
}
