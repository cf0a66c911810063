// Generates the TypeScript side of the contracts into build/generated.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fromRoot } from "../setup/esbuild.ts";

const generated = (name: string): string => fromRoot("build/generated", name);
const run = (tool: string, args: string[]): Buffer => execFileSync(fromRoot("node_modules/.bin", tool), args);

// Only encode and decode are used, and the SDK's size matters.
const UNUSED = ["verify", "convert", "delimited", "create", "typeurl", "service"];

function generateMessages(name: string, schemas: string[]): void {
  run("pbjs", [
    ...["-t", "static-module", "-w", "es6", "--force-number", "--root", name],
    ...UNUSED.map((part) => `--no-${part}`),
    ...["--dependency", "../../proto/ts/protobuf.ts"],
    ...["-p", fromRoot("proto"), "-o", generated(`${name}.js`)],
    ...schemas.map((schema) => `edgeseal/v1/${schema}`),
  ]);
  run("pbts", ["-o", generated(`${name}.d.ts`), generated(`${name}.js`)]);
}

function generateRedisTexts(): void {
  const folder = fromRoot("proto/redis");
  const read = (file: string): string => readFileSync(`${folder}/${file}`, "utf8");
  const scripts = readdirSync(folder)
    .filter((file) => file.endsWith(".lua"))
    .map((file) => [basename(file, ".lua"), read(file)]);
  writeFileSync(
    generated("redis.ts"),
    `export const scripts = ${JSON.stringify(Object.fromEntries(scripts))};\n` +
      `export const gatewayAcl = ${JSON.stringify(read("gateway.acl").trim())};\n`,
  );
}

export async function bundle(): Promise<void> {
  mkdirSync(generated(""), { recursive: true });
  generateMessages("wire", ["wire.proto"]);
  generateMessages("server", readdirSync(fromRoot("proto/edgeseal/v1")));
  generateRedisTexts();
}
