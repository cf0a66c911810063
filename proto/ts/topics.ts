// Topics and filters in MQTT's syntax. proto/vectors/topics.json holds this and the worker to the same rules.

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const UNPRINTABLE = /[\u0000-\u001f\u007f\p{Surrogate}]/u;

function textProblem(text: string): string | undefined {
  if (text === "") return "it is empty";
  return UNPRINTABLE.test(text) ? "it holds a control character or broken Unicode" : undefined;
}

/** Says what is wrong with a topic, or nothing if it is fine. Its size is a limit of the worker's. */
export function topicProblem(topic: string): string | undefined {
  return /[+#]/.test(topic) ? "+ and # belong in filters, not in topics" : textProblem(topic);
}

/** Says what is wrong with a filter, or nothing if it is fine. */
export function filterProblem(filter: string): string | undefined {
  const levels = filter.split("/");
  for (const [index, level] of levels.entries()) {
    if (level.length > 1 && /[+#]/.test(level)) return "+ and # must each be a whole level";
    if (level === "#" && index < levels.length - 1) return "# must be the last level";
  }
  return textProblem(filter);
}

function levelAt(text: string, start: number): string {
  const end = text.indexOf("/", start);
  return text.slice(start, end < 0 ? undefined : end);
}

/** Whether `filter` matches every topic that `other` does. `other` may be a plain topic. */
export function covers(filter: string, other: string): boolean {
  if (other.startsWith("$") && /^[+#]/.test(filter)) return false;
  // This runs for every message that a reader passes, so it stops at the first level that differs.
  for (let [at, otherAt] = [0, 0]; ; ) {
    const level = levelAt(filter, at);
    if (level === "#") return true;
    if (otherAt > other.length) return false;
    const against = levelAt(other, otherAt);
    if (against === "#" || (level !== "+" && level !== against)) return false;
    at += level.length + 1;
    otherAt += against.length + 1;
    if (at > filter.length) return otherAt > other.length;
  }
}
