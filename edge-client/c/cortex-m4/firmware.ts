// Builds the firmware, measures it, and runs it under qemu.
import { execFile, spawn } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { fromRoot } from "../../../setup/esbuild.ts";
import { Bridge } from "./bridge.ts";

export const SUITE = "ascon-aead128";
export const BUDGET = { flash: 24_000, ram: 8_000 };

const source = fromRoot("edge-client/c/cortex-m4");
const folderOf = (suite: string) => fromRoot(`build/cortex-m4/${suite}`);
const firmware = join(folderOf(SUITE), "firmware");
const run = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args)).stdout;

async function build(target: string, suite: string): Promise<string> {
  const [folder, mbedtls] = [folderOf(suite), fromRoot("build/cortex-m4/mbedtls-2.28.3")];
  await run(join(source, "fetch-mbedtls.sh"), mbedtls);
  const options = [`-DMBEDTLS_SOURCE=${mbedtls}`, `-DEDGESEAL_SUITES=${suite}`, "-DCMAKE_BUILD_TYPE="];
  await run(
    "cmake",
    "-GNinja",
    "-S",
    source,
    "-B",
    folder,
    "--toolchain",
    join(source, "toolchain.cmake"),
    ...options,
  );
  await run("cmake", "--build", folder, "--parallel", "2", "--target", target).catch((error) => {
    throw new Error(`${target} does not build:\n${error.stdout}`);
  });
  return join(folder, target);
}

export const buildFirmware = () => build("firmware", SUITE);

/** Code and constants, and variables, in bytes. */
export async function sizeOf(part: "client" | "primitives" | "tls", suite = SUITE) {
  const table = await run("arm-none-eabi-size", "-A", await build(`${part}-size`, suite));
  const sum = (sections: string) =>
    [...table.matchAll(new RegExp(`^\\.(?:${sections})\\s+(\\d+)`, "gm"))].reduce(
      (total, [, size]) => total + Number(size),
      0,
    );
  return { flash: sum("init|text|rodata|data|tdata|ARM.exidx"), variables: sum("data|tdata|bss|tbss") };
}

/** What the firmware sets aside for the client: es_start's memory, and es_output's buffer. */
export async function clientBuffers(): Promise<number> {
  const symbols = await run("arm-none-eabi-nm", "--print-size", "--radix=d", firmware);
  const sizes = [...symbols.matchAll(/^\d+ (\d+) b client_(?:memory|output)$/gm)].map(([, size]) =>
    Number(size),
  );
  if (sizes.length !== 2) throw new Error("the firmware no longer has client_memory and client_output");
  return sizes.reduce((total, size) => total + size);
}

/** Powers the board on. `flashFile` is made if need be, and outlives qemu however that ends. */
export function powerOn(flashFile: string): Bridge {
  const flash = `memory-backend-file,id=flash,size=16M,share=on,mem-path=${flashFile.replaceAll(",", ",,")}`;
  const board = ["-machine", "mps2-an386,memory-backend=flash", "-object", flash, "-nic", "none"];
  const serial = ["-display", "none", "-monitor", "none", "-serial", "stdio"];
  return new Bridge(spawn("qemu-system-arm", [...board, ...serial, "-kernel", firmware]));
}
