import table from "../suites.json" with { type: "json" };

export type Suite = (typeof table)[number];

export const suites: readonly Suite[] = table;
export const DEFAULT_SUITE = "estate-tweaes";

export function suiteByName(name: string): Suite | undefined {
  return suites.find((suite) => suite.name === name);
}

export function suiteById(id: number): Suite | undefined {
  return suites.find((suite) => suite.id === id);
}
