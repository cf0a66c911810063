import { type SpawnOptions, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { fileError } from "./files.ts";

export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** Runs a program on this one's terminal, passes signals on to it, and returns its exit status. */
export function runProgram([program = "", ...args]: string[], options: SpawnOptions = {}): Promise<number> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { stdio: "inherit", ...options });
    const pass = (signal: NodeJS.Signals): boolean => child.kill(signal);
    process.on("SIGINT", pass).on("SIGTERM", pass);
    child.once("error", (error) => reject(fileError("run", program, error)));
    child.once("close", (status, signal) => {
      process.off("SIGINT", pass).off("SIGTERM", pass);
      resolve(status ?? 128 + constants.signals[signal ?? "SIGKILL"]);
    });
  });
}
