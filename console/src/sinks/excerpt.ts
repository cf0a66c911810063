import type { Message } from "../../api/index.ts";

const EXCERPT_CHARS = 200;
/** A payload is recognised by how it begins. One shorter than `least` would be found in any sentence. */
const TELLTALE_CHARS = { least: 8, most: 16 };

function telltales({ text, base64 }: Message): string[] {
  const start = (text ?? base64 ?? "").slice(0, TELLTALE_CHARS.most);
  return start.length < TELLTALE_CHARS.least ? [] : [start, JSON.stringify(start).slice(1, -1)];
}

/**
 * A destination's own words, made fit for the log: one short, printable line, which ends where the destination
 * begins to quote one of the payloads or secrets that it was sent.
 */
export function excerpt(words: string, messages: Message[] = [], secrets: string[] = []): string {
  const quotesAt = [...messages.flatMap(telltales), ...secrets.filter(Boolean)]
    .map((quote) => words.indexOf(quote))
    .filter((index) => index >= 0);
  const end = Math.min(EXCERPT_CHARS, ...quotesAt);
  const line = words.slice(0, end).replace(/[\p{C}\s]+/gu, " ");
  return (end < words.length ? `${line}…` : line).trim();
}
