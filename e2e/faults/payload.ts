// A payload follows from its sender and its place, so anyone can tell whether it was altered.

/** The nth message of a client's `start`th start. Both count from 1. */
export interface Place {
  start: number;
  number: number;
}

const LARGE_EVERY = 1000;

export const topicOf = (sender: string): string => `load/${sender}`;

/** JSON, so that `series` counts it. */
export function payloadOf(sender: string, { start, number }: Place): string {
  const bytes = number % LARGE_EVERY === 0 ? 20_000 : 16 + (number % 41);
  return JSON.stringify({ start, number, filler: "".padEnd(bytes, `${sender}#${number * 7919};`) });
}

/** A message as the log or a subscriber had it. */
export interface Sighting extends Place {
  from: string;
  intact: boolean;
}

export function sight(from: string, topic: string, text: string): Sighting {
  const [start = 0, number = 0] = /^\{"start":(\d+),"number":(\d+),/.exec(text)?.slice(1).map(Number) ?? [];
  const intact = topic === topicOf(from) && text === payloadOf(from, { start, number });
  return { from, start, number, intact };
}
