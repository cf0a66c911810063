/** Joins a form's rows of names and values. A blank row counts for nothing. */
export function attributesFrom(names: string[], values: string[]): Record<string, string> {
  const attributes = new Map<string, string>();
  for (const [index, name] of names.entries()) {
    const value = values[index] ?? "";
    if (name === "" && value === "") continue;
    if (name === "") throw new Error(`the value "${value}" needs a name beside it`);
    if (attributes.has(name)) throw new Error(`the attribute "${name}" is given twice`);
    attributes.set(name, value);
  }
  return Object.fromEntries(attributes);
}
