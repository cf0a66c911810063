// An alert's settings in words, the same on the command line and in the dashboard.
import type { AlertSettings } from "./alerts.ts";

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
] as const;

/** Exact, and as it would be typed: `90s`, `10m`. */
export function typedDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

export function conditionOf({ field, above, below, forMs, silentMs }: AlertSettings): string {
  if (silentMs) return `silent for ${typedDuration(silentMs)}`;
  const crossing = above === undefined ? `below ${below}` : `above ${above}`;
  return `${field} ${crossing}${forMs ? ` for ${typedDuration(forMs)}` : ""}`;
}
