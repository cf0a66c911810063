import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** A path in the tree that was built. The bundles run from its build/js. */
export function inTree(...path: string[]): string {
  return join(fileURLToPath(new URL("../..", import.meta.url)), ...path);
}

/** setup/setup.sh of the package that the launcher belongs to, which may not be the tree that was built. */
export function setupScript(): string {
  return join(process.env.EDGESEAL_PACKAGE ?? inTree(), "setup/setup.sh");
}
