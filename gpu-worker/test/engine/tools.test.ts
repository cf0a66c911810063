import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, describe, expect, test } from "vitest";

const root = resolve(import.meta.dirname, "../../..");
const bin = join(root, "build/bin");
const scratch = mkdtempSync(join(tmpdir(), "edgeseal engines "));
afterAll(() => rmSync(scratch, { recursive: true }));

const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const toLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const vectors = parseLines(readFileSync(join(root, "proto/vectors/estate-long.jsonl"), "utf8"));
const [first] = vectors;
const otherVectors = parseLines(readFileSync(join(root, "proto/vectors/ciphers-generated.jsonl"), "utf8"))
  .filter(({ op }) => op === "seal")
  .map(({ alg, key, nonce, ad, msg, out }) => ({ suite: alg, key, nonce, ad, plaintext: msg, sealed: out }));

function run(program, args, options = {}) {
  return spawnSync(program, args, { encoding: "utf8", maxBuffer: 1 << 26, ...options });
}

function crypt(args, input, env = {}) {
  return run(join(bin, "edgeseal-crypt"), args.split(" "), { input, env: { ...process.env, ...env } });
}

function emptyFolder(name) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  return folder;
}

describe("crypt", () => {
  test.each(["opencl", "cpu", "portable"])("seals and opens the long vectors in order on %s", (engine) => {
    const input = toLines(vectors);
    expect(parseLines(crypt(`seal --engine ${engine}`, input).stdout)).toEqual(
      vectors.map(({ sealed }) => ({ sealed })),
    );
    expect(parseLines(crypt(`open --engine ${engine}`, input).stdout)).toEqual(
      vectors.map(({ plaintext }) => ({ plaintext })),
    );
  });

  test.each(["cpu", "portable", "auto"])("seals and opens the other suites' vectors on %s", (engine) => {
    const input = toLines(otherVectors);
    expect(parseLines(crypt(`seal --engine ${engine}`, input).stdout)).toEqual(
      otherVectors.map(({ sealed }) => ({ sealed })),
    );
    expect(parseLines(crypt(`open --engine ${engine}`, input).stdout)).toEqual(
      otherVectors.map(({ plaintext }) => ({ plaintext })),
    );
  });

  test("answers Ascon on opencl, and fails by name for the suites that have no kernel", () => {
    const { status, stdout, stderr } = crypt("seal --engine opencl", toLines(otherVectors));
    expect(parseLines(stdout)).toEqual(
      otherVectors.map(({ suite, sealed }) =>
        suite === "ascon-aead128" ? { sealed } : { error: `${suite} has no OpenCL kernel; use --engine cpu` },
      ),
    );
    expect(status).toBe(1);
    expect(stderr).toContain("has no OpenCL kernel");
  });

  test("answers a bad line with its cause, and the others as usual", () => {
    const bad = [
      [{ suite: "rot13" }, 'unknown suite "rot13"'],
      [{ key: "00" }, '"key" must be 16 bytes, not 1'],
      [{ nonce: undefined }, '"nonce" is missing'],
      [{ ad: "0g" }, '"ad" must be hex'],
      [{ ad: "abc" }, '"ad" must be hex'],
      [{ sealed: 7 }, '"sealed" must be a string'],
      [{ sealed: "00" }, "shorter than its tag"],
      [{ sealed: `00${first.sealed}` }, "forged"],
    ];
    const input = `[1\n${toLines([...bad.map(([change]) => ({ ...first, ...change })), first])}`;
    expect(parseLines(crypt("open --engine opencl", input).stdout)).toEqual([
      { error: "the line is not a JSON object" },
      ...bad.map(([, cause]) => ({ error: expect.stringContaining(cause) })),
      { plaintext: first.plaintext },
    ]);
  });

  test("reads a file with a byte-order mark, CRLF, blank lines and upper-case hex", () => {
    const line = JSON.stringify({ ...first, key: first.key.toUpperCase() });
    const { stdout } = crypt("seal", `\ufeff${line}\r\n\r\n${line}`);
    expect(stdout).toBe(toLines([{ sealed: first.sealed }, { sealed: first.sealed }]));
  });

  test.each([
    ["--engine gpu", {}, 'no engine "gpu"'],
    ["--engine cpu", { EDGESEAL_CPU_PATH: "mmx" }, 'no CPU path "mmx"'],
    ["--engine opencl --opencl-kernel fast", {}, 'no OpenCL kernel "fast"'],
    ["--engine opencl --opencl-device abacus", {}, 'contains "abacus"; this machine has'],
    ["--engine opencl --kernel-cache /dev/null/cache", {}, "must be a folder"],
    ["--engine auto --opencl-kernel ttable", {}, "leaks timing"],
    ["--engine opencl", { OCL_ICD_VENDORS: emptyFolder("no-drivers") }, "no OpenCL device was found"],
  ])("fails rather than do something else than %s %o", (flags, env, cause) => {
    expect(crypt(`seal ${flags}`, toLines([first]), env)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });

  test.each([
    ["--engine opencl --opencl-kernel ttable", {}, "leaks keys through timing"],
    ["--engine auto", { OCL_ICD_VENDORS: emptyFolder("no-opencl") }, "using the CPU alone"],
  ])("works but warns with %s %o", (flags, env, warning) => {
    expect(crypt(`seal ${flags}`, toLines([first]), env)).toMatchObject({
      stdout: toLines([{ sealed: first.sealed }]),
      stderr: expect.stringContaining(warning),
    });
  });

  test("runs OpenCL for a user with no usable home", () => {
    const env = { PATH: process.env.PATH, HOME: "/dev/null/home", TMPDIR: emptyFolder("tmp") };
    const result = run(join(bin, "edgeseal-crypt"), ["seal", "--engine", "opencl"], {
      input: toLines([first]),
      env,
    });
    expect(result.stdout).toBe(toLines([{ sealed: first.sealed }]));
  });

  // PoCL, under NVIDIA's file name, stands in for that driver.
  test("finds NVIDIA's driver where no file registers it", () => {
    const pocl = /calling init: (.*\/libpocl\.so[.\d]*)$/m.exec(
      crypt("seal --engine opencl", "", { LD_DEBUG: "files" }).stderr,
    )[1];
    const folder = emptyFolder("driver");
    symlinkSync(pocl, join(folder, "libnvidia-opencl.so.1"));
    const env = { OCL_ICD_VENDORS: undefined, OPENCL_VENDOR_PATH: emptyFolder("unregistered") };
    const find = (more) =>
      crypt("seal --engine opencl --opencl-device abacus", "", { ...env, ...more }).stderr;
    expect(find({})).not.toContain("Portable Computing Language");
    expect(find({ LD_LIBRARY_PATH: folder, LD_PRELOAD: pocl })).toContain("Portable Computing Language");
  });
});

test("the benchmark prints a row for each case and subject that the filter names", () => {
  const filter = "^(open-standard|seal-4k) (peer:openssl|(opencl|plain):sestate)";
  const { stdout } = run(join(bin, "edgeseal-bench"), ["--quick", "--json", "--filter", filter]);
  expect(parseLines(stdout)).toEqual(
    ["open-standard", "seal-4k"].flatMap((name) =>
      ["peer:openssl-aes-128-gcm", "opencl:sestate-tweaes", "plain:sestate-tweaes"].map((subject) => ({
        case: name,
        subject,
        value: expect.any(Number),
        unit: "ns/message",
      })),
    ),
  );
});

test("the benchmark checks and times the fastest peers, or says why one cannot run here", () => {
  const args = ["--quick", "--json", "--filter", "^open-mixed peer:(ipsec-mb|libsodium-aegis)"];
  const { stdout, stderr } = run(join(bin, "edgeseal-bench"), args);
  const timed = parseLines(stdout).map(({ subject }) => subject);
  expect(timed).toContain("peer:libsodium-aegis-128l");
  for (const peer of ["peer:ipsec-mb-aes-128-gcm-kept-keys", "peer:ipsec-mb-aes-128-gcm"]) {
    if (process.arch === "x64" && existsSync("/usr/include/intel-ipsec-mb.h") && !process.env.CONDA_PREFIX) {
      expect(timed).toContain(peer);
    } else if (!timed.includes(peer)) {
      expect(stderr).toContain(`${peer} is missing: ipsec-mb`);
    }
  }
});

test("the benchmark splits the time of OpenCL's launches into phases", () => {
  const args = ["--json", "--filter", "^phases-standard .*:ascon"];
  const rows = parseLines(run(join(bin, "edgeseal-bench"), args).stdout);
  expect(rows.map(({ subject }) => subject)).toEqual(
    ["kernel", "bus", "staging"].map((phase) => `${phase}:ascon-aead128`),
  );
  expect(rows[0].value).toBeGreaterThan(0);
  expect(rows[2].value).toBeGreaterThan(0);
});

test("the benchmark times CTR beside Crypto++, with and without precomputed rounds", () => {
  const args = ["--quick", "--json", "--filter", "^ctr-4k .*(hight|cham-64)"];
  expect(parseLines(run(join(bin, "edgeseal-bench"), args).stdout).map(({ subject }) => subject)).toEqual(
    ["hight", "cham-64-128"].flatMap((cipher) =>
      ["peer:cryptopp-", "cpu:", "cpu-no-precompute:"].map((prefix) => prefix + cipher),
    ),
  );
});

test("the bundle for GPU hosts runs from elsewhere, on the host's C library and on its own", () => {
  const archive = join(scratch, "bundle.tar.gz");
  execFileSync("sh", [join(root, "gpu-worker/tools/make-gpu-bundle.sh"), bin, archive]);
  expect(statSync(archive).size).toBeLessThan(60e6);
  execFileSync("tar", ["-xzf", archive, "-C", scratch]);
  for (const EDGESEAL_BUNDLED_LIBC of ["", "1"]) {
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, LD_DEBUG: "files", EDGESEAL_BUNDLED_LIBC };
    const args = ["test", "--gtest_filter=*LongVectors/opencl_vector"];
    const { stdout, stderr } = run(join(scratch, "edgeseal-gpu-bundle/run"), args, { env, cwd: "/" });
    expect(stdout).toContain("[  PASSED  ] 1 test.");
    expect(stderr.includes("edgeseal-gpu-bundle/lib/system/libc.so.6")).toBe(EDGESEAL_BUNDLED_LIBC !== "");
  }
});
