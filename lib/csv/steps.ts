// A large file takes seconds to read. So the reader is made of generators, which yield after each short step,
// and a server can answer other requests in between.

export type Steps<Result> = Generator<void, Result>;

export function runAtOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Calls `pause` after each step, and waits if that gives a promise. */
export async function runWithPauses<Result>(
  steps: Steps<Result>,
  pause: () => Promise<void> | undefined,
): Promise<Result> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    const paused = pause();
    if (paused) await paused;
  }
}

export function* findIndex<Item>(items: Item[], test: (item: Item, index: number) => unknown): Steps<number> {
  for (const [index, item] of items.entries()) {
    if (test(item, index)) return index;
    yield;
  }
  return -1;
}

export function* every<Item>(items: Item[], test: (item: Item, index: number) => boolean): Steps<boolean> {
  return (yield* findIndex(items, (item, index) => !test(item, index))) < 0;
}

export function* map<Item, Result>(items: Item[], convert: (item: Item) => Result): Steps<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(convert(item));
    yield;
  }
  return results;
}

export function* filter<Item>(items: Item[], test: (item: Item) => boolean): Steps<Item[]> {
  const kept: Item[] = [];
  for (const item of items) {
    if (test(item)) kept.push(item);
    yield;
  }
  return kept;
}
