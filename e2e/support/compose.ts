import { execFileSync } from "node:child_process";
import { fromRoot } from "../../setup/esbuild.ts";

/** docker-compose.yml as Compose resolves it, with every profile. The checkout's own .env is left out. */
export function composeConfig(env: NodeJS.ProcessEnv = {}, overrides: string[] = []) {
  const files = ["docker-compose.yml", ...overrides.map((name) => `deploy/compose/${name}.yml`)].flatMap(
    (file) => ["-f", file],
  );
  const args = [
    ...files,
    "--env-file",
    "/dev/null",
    "--profile",
    "*",
    "config",
    "--no-env-resolution",
    "--format",
    "json",
  ];
  const options = { cwd: fromRoot(), env: { PATH: process.env.PATH, ...env }, stdio: "pipe" } as const;
  return JSON.parse(execFileSync("docker-compose", args, options).toString());
}
