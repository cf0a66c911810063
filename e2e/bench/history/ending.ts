// A run writes gigabytes, so its servers and folders go even if it fails or is interrupted.

const closers: (() => Promise<unknown>)[] = [];

/** The result closes it sooner. */
export function closeAtEnd(close: () => Promise<unknown>): () => Promise<unknown> {
  let closing: Promise<unknown> | undefined;
  const closeOnce = () => (closing ??= close());
  closers.unshift(closeOnce);
  return closeOnce;
}

export async function end(status: number): Promise<never> {
  for (const close of closers) await close().catch((error) => console.error(error.message));
  process.exit(status);
}
