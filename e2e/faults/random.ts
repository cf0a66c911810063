import { createHash } from "node:crypto";

/** The same seed gives the same choices. */
export class Random {
  #draws = 0;

  constructor(readonly seed: number) {}

  /** A whole number from `lowest` to `highest`. */
  between(lowest: number, highest: number): number {
    const drawn = createHash("sha256")
      .update(`${this.seed} ${this.#draws++}`)
      .digest()
      .readUInt32LE();
    return lowest + (drawn % (highest - lowest + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
