// A bridge's inbound filters: MQTT's own, which may be shared as `$share/GROUP/FILTER`.
import { covers, filterProblem } from "../../../../proto/ts/topics.ts";

const SHARE = "$share";
const MOST_FILTER_BYTES = 65_535;

export interface InboundFilter {
  /** As the broker is given it. */
  text: string;
  group?: string;
  /** What a topic must match. */
  topics: string;
}

export function parseFilter(text: string): InboundFilter {
  const [first, group = "", ...levels] = text.split("/");
  return first === SHARE ? { text, group, topics: levels.join("/") } : { text, topics: text };
}

/** Says what is wrong with an inbound filter, or nothing if it is fine. */
export function inboundFilterProblem(text: string): string | undefined {
  const { group, topics } = parseFilter(text);
  if (group === "" || (group && !topics)) return `a shared filter is ${SHARE}/GROUP/FILTER`;
  if (group && /[+#]/.test(group)) return "a group's name cannot hold + or #";
  if (Buffer.byteLength(text) > MOST_FILTER_BYTES) return `it is longer than ${MOST_FILTER_BYTES} bytes`;
  if (/[\p{Control}\p{Noncharacter_Code_Point}]/u.test(text)) return "it holds a character that MQTT forbids";
  return filterProblem(text);
}

/** Whether a message that `other` brings is sure to come by `filter` too, to this bridge or to its group. */
export function standsFor(filter: InboundFilter, other: InboundFilter): boolean {
  return filter.group === undefined || filter.group === other.group;
}

/** Leaves out each filter that adds nothing to another. */
export function withoutCovered(filters: InboundFilter[]): InboundFilter[] {
  const includes = (a: InboundFilter, b: InboundFilter) => standsFor(a, b) && covers(a.topics, b.topics);
  return filters.reduce<InboundFilter[]>(
    (kept, filter) =>
      kept.some((other) => includes(other, filter))
        ? kept
        : [...kept.filter((other) => !includes(filter, other)), filter],
    [],
  );
}

/** The narrowest filter that covers both, or nothing if no topic matches both. */
function joinIfOverlapping(first: string, second: string): string | undefined {
  if (first.startsWith("$") !== second.startsWith("$")) return undefined;
  const [ours, theirs] = [first.split("/"), second.split("/")];
  const joined: string[] = [];
  for (let index = 0; index < Math.max(ours.length, theirs.length); index++) {
    const [a, b] = [ours[index], theirs[index]];
    if (a === "#" || b === "#") return [...joined, "#"].join("/");
    if (a === undefined || b === undefined || (a !== b && a !== "+" && b !== "+")) return undefined;
    joined.push(a === b ? a : "+");
  }
  return joined.join("/");
}

/** Joins unshared filters into wider ones until no two of them overlap. */
export function withoutOverlaps(filters: InboundFilter[]): InboundFilter[] {
  const plain = filters.filter(({ group }) => group === undefined);
  for (const [index, first] of plain.entries()) {
    for (const second of plain.slice(index + 1)) {
      const joined = joinIfOverlapping(first.topics, second.topics);
      if (joined) return withoutOverlaps(withoutCovered([parseFilter(joined), ...filters]));
    }
  }
  return filters;
}
