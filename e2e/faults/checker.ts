// Compares what senders were promised with what the log holds and what subscribers were given.
import type { Place, Sighting } from "./payload.ts";

export interface Damage {
  lost: number;
  duplicated: number;
  reordered: number;
  altered: number;
}

export const NO_DAMAGE: Damage = { lost: 0, duplicated: 0, reordered: 0, altered: 0 };

/** For each sender, and each of its starts, the highest number that must be there with all before it. */
export class Promises {
  readonly bySender = new Map<string, Map<number, number>>();

  add(sender: string, { start, number }: Place): void {
    const starts = this.bySender.get(sender) ?? new Map<number, number>();
    this.bySender.set(sender, starts.set(start, Math.max(number, starts.get(start) ?? 0)));
  }

  /** The latest message that is promised of this sender. */
  last(sender: string): Place {
    const starts = this.bySender.get(sender) ?? new Map<number, number>();
    const start = Math.max(0, ...starts.keys());
    return { start, number: starts.get(start) ?? 0 };
  }
}

const isBefore = (one: Place, other: Place): boolean =>
  (one.start - other.start || one.number - other.number) < 0;

/** What one observer has seen: the log, a subscriber, or a sink's destination. */
export class Witness {
  count = 0;
  /** Messages that a subscriber was given again after its own crash, as the promise allows. */
  repeatedAfterCrash = 0;
  readonly #damage = { ...NO_DAMAGE };
  /** By sender and start, then indexed by number: in which of its own starts the observer last saw it. */
  readonly #seenIn = new Map<string, number[]>();
  readonly #furthest = new Map<string, Place>();

  see(sighting: Sighting, ownStart = 1): void {
    const { from, start, number, intact } = sighting;
    if (!intact) this.#damage.altered++;
    const seenIn = this.#numbers(from, start);
    const before = seenIn[number];
    seenIn[number] = ownStart;
    if (before === ownStart) {
      this.#damage.duplicated++;
    } else if (before) {
      this.repeatedAfterCrash++;
    } else {
      this.count++;
      const furthest = this.#furthest.get(from);
      if (furthest && isBefore(sighting, furthest)) this.#damage.reordered++;
      else this.#furthest.set(from, sighting);
    }
  }

  has(sender: string, { start, number }: Place): boolean {
    return this.#numbers(sender, start)[number] !== undefined;
  }

  /** `isOwed` picks the promised messages that this observer must have. */
  damage(promises: Promises, senders: string[], isOwed: (place: Place) => boolean = () => true): Damage {
    let lost = 0;
    for (const sender of senders) {
      for (const [start, highest] of promises.bySender.get(sender) ?? []) {
        const seenIn = this.#numbers(sender, start);
        for (let number = 1; number <= highest; number++)
          if (!seenIn[number] && isOwed({ start, number })) lost++;
      }
    }
    return { ...this.#damage, lost };
  }

  #numbers(sender: string, start: number): number[] {
    const key = `${sender} ${start}`;
    if (!this.#seenIn.has(key)) this.#seenIn.set(key, []);
    return this.#seenIn.get(key) as number[];
  }
}

export function sum(damages: Damage[]): Damage {
  const total = { ...NO_DAMAGE };
  for (const damage of damages)
    for (const kind of Object.keys(total) as (keyof Damage)[]) total[kind] += damage[kind];
  return total;
}
