// Builds the package @edgeseal/client in build/sdk, and the device page and the cipher lab in build/device.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFile, copyFile, cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { bundleProgram, fromRoot } from "../setup/esbuild.ts";
import { chooseKnownAnswers } from "./lab/known-answers.ts";
import { unrollLoops } from "./lab/variants/unroll.ts";

const sdk = (...path: string[]): string => fromRoot("build/sdk", ...path);

/** The WebAssembly of every suite but ESTATE's, which is loaded only by a client that needs it. */
const SUITES_FILE = "edgeseal-suites.js";

// Parts of protobufjs that wire.proto never reaches. proto/ts/protobuf.ts turns `long` off.
const UNUSED = /\/long\/.*\.js$|\/protobufjs\/src\/(rpc|util\/(aspromise|base64|eventemitter|float))\.js$/;
// A client only writes the first of these messages, and only reads the second.
const WRITTEN = "ClientControl|Confirm|Subscribe|Unsubscribe|Ack";
const READ =
  "WorkerControl|Notice|Welcome|Record|Delivery|Limits|Ready|Refusal|Receipt|Subscribed|Ended|Loss";
const UNUSED_CODECS = new RegExp(
  `^( +)((${WRITTEN})\\.decode|(${READ})\\.encode) = function[^]*?^\\1};`,
  "gm",
);

// protobufjs skips unknown fields unless told to keep them, and the SDK never tells it to.
const UNKNOWN_FIELD_KEEPING =
  /^( +)if \(!reader\.discardUnknown\) \{\n.*\n.*\n\1}|^ +if \(message\.\$unknowns .*\n.*\n +writer\.raw\(.*/gm;
// The codecs of repeated, fixed-width, zigzag and floating-point numbers. Were wire.proto to gain such a field, the build would stop.
const RARE = "(?:(?:\\w+(?:32|64)|bool|float|double)s|s?fixed\\d\\d|sint\\d\\d|float|double)";
const RARE_CODECS = new RegExp(`^\\w+\\.prototype\\.${RARE} = (?:function[^]*?^}|\\w+\\.prototype.*);`, "gm");

// Likewise the helpers for maps, oneofs, zigzag numbers and reflection.
const HELPERS = "(?:\\w*(?:To|From|to|from)(?:Hash|Key)|oneOf[GS]etter|zz(?:En|De)code|rawField|lcFirst)";
const UNUSED_HELPERS = new RegExp(
  `^(?:util|LongBits)(?:\\.prototype)?\\.${HELPERS} = function[^]*?^};`,
  "gm",
);

const dropUnused: Plugin = {
  name: "drop-unused",
  setup(bundler) {
    bundler.onLoad({ filter: UNUSED }, () => ({ contents: "module.exports = null;" }));
    bundler.onLoad({ filter: /\/protobufjs\/src\/(reader|writer)\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(RARE_CODECS, ""),
    }));
    bundler.onLoad({ filter: /\/protobufjs\/src\/util\/(minimal|longbits)\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(UNUSED_HELPERS, ""),
    }));
    bundler.onLoad({ filter: /\/generated\/wire\.js$/ }, async ({ path }) => {
      const code = await readFile(path, "utf8");
      if (new RegExp(`\\.${RARE}\\(`).test(code)) throw new Error("wire.proto now needs RARE_CODECS");
      if (new RegExp(`\\.${HELPERS}\\(`).test(code)) throw new Error("wire.proto now needs UNUSED_HELPERS");
      return { contents: code.replace(UNUSED_CODECS, "").replace(UNKNOWN_FIELD_KEEPING, "") };
    });
  },
};

// esbuild's own splitting would move its helpers out too, and the SDK would no longer work as one file.
const suitesApart: Plugin = {
  name: "suites-apart",
  setup(bundler) {
    bundler.onResolve({ filter: /\/wasm-all-bytes\.ts$/ }, ({ kind }) =>
      kind === "dynamic-import" ? { path: `./${SUITES_FILE}`, external: true } : undefined,
    );
  },
};

const FOR_BROWSERS = {
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  plugins: [dropUnused, suitesApart],
  logLevel: "warning",
} satisfies BuildOptions;

async function writeTypes(): Promise<void> {
  const flags = "--ignoreConfig --declaration --emitDeclarationOnly --skipLibCheck --target es2022".split(
    " ",
  );
  const source = fromRoot("edge-client/src/api.ts");
  execFileSync(fromRoot("node_modules/.bin/tsc"), [...flags, "--outDir", sdk(), source], {
    stdio: "inherit",
  });
  await appendFile(sdk("api.d.ts"), "export declare const connect: Connect;\n");
}

async function writeManifest(): Promise<void> {
  const { version, license, engines } = JSON.parse(await readFile(fromRoot("package.json"), "utf8"));
  const manifest = {
    name: "@edgeseal/client",
    version,
    description: "The edgeseal SDK for browsers and Node: sealed publish/subscribe with a durable outbox",
    license,
    engines,
    type: "module",
    types: "./api.d.ts",
    exports: { ".": { types: "./api.d.ts", node: "./node.js", default: "./edgeseal.js" } },
  };
  await writeFile(sdk("package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

/** Their licences ask that a notice go with each copy. */
async function writeNotices(): Promise<void> {
  const bundled = ["@noble/ciphers", "@noble/curves", "@noble/hashes", "idb", "long", "protobufjs", "ws"];
  const notices = bundled.map(
    async (name) => `== ${name} ==\n\n${await readFile(fromRoot("node_modules", name, "LICENSE"), "utf8")}`,
  );
  await writeFile(sdk("NOTICES.txt"), (await Promise.all(notices)).join("\n"));
}

async function bundleSdk(): Promise<void> {
  await rm(sdk(), { recursive: true, force: true });
  await build({
    ...FOR_BROWSERS,
    entryPoints: [fromRoot("edge-client/src/browser.ts")],
    outfile: sdk("edgeseal.js"),
  });
  await build({
    ...FOR_BROWSERS,
    entryPoints: [fromRoot("build/generated/native/wasm-all-bytes.ts")],
    outfile: sdk(SUITES_FILE),
  });
  // This names its output relative to build/js.
  await bundleProgram("../sdk/node", "edge-client/src/node.ts", [suitesApart]);
  await Promise.all([
    writeTypes(),
    writeManifest(),
    writeNotices(),
    copyFile(fromRoot("LICENSE"), sdk("LICENSE")),
  ]);
}

async function bundleDevicePage(): Promise<void> {
  const outdir = fromRoot("build/device");
  const source = (name: string): string => fromRoot("edge-client/device", name);
  await rm(outdir, { recursive: true, force: true });
  await cp(source("static"), outdir, { recursive: true });
  await copyFile(sdk(SUITES_FILE), `${outdir}/${SUITES_FILE}`);
  await build({
    ...FOR_BROWSERS,
    outdir,
    loader: { ".woff2": "file" },
    entryPoints: { device: source("main.tsx"), style: source("style.css") },
  });

  const files = (await readdir(outdir)).sort();
  const hash = createHash("sha256");
  for (const file of files) hash.update(await readFile(`${outdir}/${file}`));
  const define = {
    BUILD_ID: JSON.stringify(hash.digest("hex").slice(0, 16)),
    PAGE_FILES: JSON.stringify(files.map((file) => (file === "index.html" ? "./" : file))),
  };
  await build({
    ...FOR_BROWSERS,
    outdir,
    define,
    format: "iife",
    entryPoints: [source("service-worker.ts")],
  });
}

/** After the device page, whose offline copy is not to hold the lab. */
async function bundleLab(): Promise<void> {
  const outdir = fromRoot("build/device/lab");
  await cp(fromRoot("edge-client/lab/static"), outdir, { recursive: true });
  await build({
    ...FOR_BROWSERS,
    outdir,
    plugins: [unrollLoops],
    loader: { ".wasm": "binary" },
    define: { KNOWN_ANSWERS: JSON.stringify(await chooseKnownAnswers()) },
    entryPoints: { lab: fromRoot("edge-client/lab/main.tsx") },
  });
}

export async function bundle(): Promise<void> {
  await bundleSdk();
  await bundleDevicePage();
  await bundleLab();
}
