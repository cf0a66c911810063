// The Python client as a user has it: installed from its wheel, in an environment of its own.
import { execFileSync, spawn } from "node:child_process";
import { fromRoot } from "../../setup/esbuild.ts";
import { Running } from "./system.ts";

let installed = false;

/** The path of a Python that can import it. The set-up builds it again only if its sources have changed. */
export function clientPython(): string {
  if (!installed) execFileSync(fromRoot("setup/setup.sh"), ["python-client"], { stdio: ["ignore", 2, 2] });
  installed = true;
  return fromRoot("build/python-client/bin/python");
}

export function startPython(args: string[], env: NodeJS.ProcessEnv = {}, cwd?: string): Running {
  const variables = { ...process.env, no_proxy: "127.0.0.1", ...env };
  return new Running(spawn(clientPython(), ["-B", "-u", ...args], { env: variables, cwd }));
}
