// Small texts that outlast a reload. Where the user has blocked site data, localStorage throws and nothing is kept.

export function recall(key: string): string | undefined {
  try {
    return localStorage.getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` erases it. */
export function remember(key: string, text: string | undefined): void {
  try {
    if (text === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {}
}

/** Anything but a JSON object counts as an empty one. */
export function fieldsOf(json: string | undefined): Record<string, unknown> {
  try {
    return { ...JSON.parse(json ?? "{}") };
  } catch {
    return {};
  }
}
