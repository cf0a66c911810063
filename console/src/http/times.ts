import { invalid, quote } from "../problem.ts";

const ISO_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+ -]\d\d:?\d\d))?$/i;

export function timeMs(field: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const day = ISO_TIME.exec(text)?.[1] ?? "";
  // An offset's + that was not percent-encoded arrives as a space.
  const ms = Date.parse(text.replace(/ (?=\d\d:?\d\d$)/, "+"));
  // Date.parse would take 30 February for a day in March.
  if (!Number.isNaN(ms) && new Date(day).toJSON()?.startsWith(day)) return ms;
  throw invalid(`"${field}" is ${quote(text)}; give a time with its zone, such as 2031-03-04T08:30:00Z`);
}
