// A payload as a few named values, for a person to read.
import { reading } from "../../format.ts";

const MOST_VALUES = 24;
const DEEPEST = 4;
const LONGEST_PAYLOAD = 16 * 1024;
const LONGEST_TEXT = 60;

export interface Value {
  /** As a series names it: the keys with dots between, or `value` for a bare one. */
  field: string;
  text: string;
  /** Whether it can be charted. */
  numeric: boolean;
}

function textOf(value: unknown): string {
  if (typeof value === "number") return reading(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}

function* leavesOf(value: unknown, path: string[]): Generator<[path: string[], value: unknown]> {
  if (!value || typeof value !== "object" || Array.isArray(value) || path.length === DEEPEST)
    yield [path, value];
  else
    for (const [key, inner] of Object.entries(value).slice(0, MOST_VALUES))
      yield* leavesOf(inner, [...path, key]);
}

/** None for a payload that is better shown as it was written: not JSON, long, or with digits that a double would lose. */
export function valuesOf(payload: string | undefined): Value[] {
  if (payload === undefined || payload.length > LONGEST_PAYLOAD) return [];
  try {
    const leaves = [...leavesOf(JSON.parse(payload), [])].slice(0, MOST_VALUES);
    if (leaves.some(([, value]) => typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER))
      return [];
    return leaves.map(([path, value]) => ({
      field: path.length > 0 ? path.join(".") : "value",
      text: textOf(value),
      numeric: typeof value === "number" || typeof value === "boolean",
    }));
  } catch {
    return [];
  }
}
