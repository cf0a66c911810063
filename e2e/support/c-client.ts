// Builds the C client, and the programs that test its POSIX shell, as edge-client/c/posix/test says.
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { fromRoot } from "../../setup/esbuild.ts";

export const C_BUILD = fromRoot("build/c-posix");

/** For those programs. The check on link order would refuse the conformance suite's preloaded clock. */
export const SANITIZED = { ASAN_OPTIONS: "verify_asan_link_order=0" };

export async function buildCClient(): Promise<void> {
  const cmake = (...args: string[]) =>
    promisify(execFile)("cmake", args).catch(({ stdout, stderr }) => {
      throw new Error(`the C client does not build:\n${stdout}${stderr}`);
    });
  await cmake("-S", fromRoot("edge-client/c/posix/test"), "-B", C_BUILD, "-GNinja");
  await cmake(
    "--build",
    C_BUILD,
    "--parallel",
    process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? `${availableParallelism()}`,
  );
}
