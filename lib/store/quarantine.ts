/** A stored value is there, but does not open. Whoever needs it must not go on as if it were absent. */
export class QuarantinedValue extends Error {
  constructor(
    readonly key: string,
    readonly field: string,
  ) {
    super(`a value in ${key} does not open`);
  }
}

/** The fields of hashes whose values did not open when they were last read. */
export class Quarantine {
  readonly #fields = new Map<string, Set<string>>();

  get size(): number {
    return [...this.#fields.values()].reduce((sum, { size }) => sum + size, 0);
  }

  has(key: string, field: string): boolean {
    return this.#fields.get(key)?.has(field) ?? false;
  }

  add(key: string, field: string): void {
    this.#fields.set(key, (this.#fields.get(key) ?? new Set<string>()).add(field));
  }

  remove(key: string, field: string): void {
    const fields = this.#fields.get(key);
    if (fields?.delete(field) && fields.size === 0) this.#fields.delete(key);
  }

  keys(): string[] {
    return [...this.#fields.keys()];
  }

  /** In order. */
  fieldsOf(key: string): string[] {
    return [...(this.#fields.get(key) ?? [])].sort();
  }
}
