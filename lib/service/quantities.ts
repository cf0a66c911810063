// Lengths of time and sizes, as people type them.
import { InvalidArgumentError } from "commander";
import { parseDurationMs } from "./duration.ts";

export function durationMs(text: string): number {
  const ms = parseDurationMs(text);
  if (!ms)
    throw new InvalidArgumentError("Give a length of time with its unit, such as 30s, 10m, 1h30m or 7d.");
  return ms;
}

/** As in the worker's flags, 1GB is a power of 1,000 and 1GiB of 1,024. */
export function sizeBytes(lowestMib: number): (text: string) => number {
  return (text) => {
    const [, count, unit, binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/.exec(text.toLowerCase()) ?? [];
    const bytes = Math.round(Number(count) * (binary ? 1024 : 1000) ** (unit ? 1 + "kmgt".indexOf(unit) : 0));
    if (bytes >= lowestMib * 1024 * 1024 && Number.isSafeInteger(bytes)) return bytes;
    throw new InvalidArgumentError(`Give a size of at least ${lowestMib}MiB, such as 500MiB or 20GiB.`);
  };
}
