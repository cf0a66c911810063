import { DEFAULT_SUITE } from "../../proto/ts/suites.ts";

// A smaller lead is within the noise of a browser's timing.
const CLEAR_LEAD = 1.25;

export type Standing = "estate" | "standard" | "research";

export interface Timed {
  name: string;
  standing: Standing;
  nsPerMessage: number;
}

export interface Advice {
  suite: string;
  reason: string;
}

/** Takes the suites that passed their known answers. A research suite is never advised, however fast. */
export function recommend(timed: Timed[], needsStandard: boolean): Advice | undefined {
  const fit = timed.filter(({ standing }) =>
    needsStandard ? standing === "standard" : standing !== "research",
  );
  const [fastest] = fit.sort((one, other) => one.nsPerMessage - other.nsPerMessage);
  if (!fastest) return undefined;
  const usual = fit.find(({ name }) => name === DEFAULT_SUITE);
  if (!usual) {
    return {
      suite: fastest.name,
      reason: `It is the fastest ${needsStandard ? "standard " : ""}suite here.`,
    };
  }
  const lead = usual.nsPerMessage / fastest.nsPerMessage;
  return lead < CLEAR_LEAD
    ? {
        suite: usual.name,
        reason: "It is the default, and no suite that is fit for use is clearly faster here.",
      }
    : {
        suite: fastest.name,
        reason: `It is ${lead.toFixed(1)} times as fast here as the default, ${usual.name}.`,
      };
}
