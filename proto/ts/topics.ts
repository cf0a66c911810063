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

/** Whether `filter` matches every topic that `other` does. `other` may be a plain topic. */
export function covers(filter: string, other: string): boolean {
  if (other.startsWith("$") && /^[+#]/.test(filter)) return false;
  const wanted = other.split("/");
  const levels = filter.split("/");
  for (const [index, level] of levels.entries()) {
    if (level === "#") return true;
    const against = wanted[index];
    if (against === undefined || against === "#" || (level !== "+" && level !== against)) return false;
  }
  return levels.length === wanted.length;
}
