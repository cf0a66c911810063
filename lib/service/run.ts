import type { Logger } from "./log.ts";

/** Runs a service until SIGINT or SIGTERM. `start` returns the function that stops it. */
export async function runService(log: Logger, start: () => Promise<() => Promise<void>>): Promise<void> {
  try {
    const stop = await start();
    await new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
    await stop();
    process.exit(0);
  } catch (error) {
    log.error(error instanceof Error ? error.message : String(error));
    process.exit(1);
  }
}
