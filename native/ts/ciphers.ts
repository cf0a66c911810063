/** One message of a batch. `suite` is an id from proto/suites.json, which also has the sizes. */
export interface CipherJob {
  suite: number;
  key: Uint8Array;
  nonce: Uint8Array;
  ad: Uint8Array;
  input: Uint8Array;
}

/**
 * Consecutive messages under one key, as a frame carries them: each is a little-endian u32 size
 * and that many sealed bytes. Message i's nonce is `firstCounter + i`, little-endian, zero-padded.
 */
export interface Run {
  suite: number;
  key: Uint8Array;
  ad: Uint8Array;
  firstCounter: number;
}

/**
 * Results may be views of a buffer that holds others: those of the same call, or of other runs opened
 * with the same `key` array. Copy one before storing or transferring it. Bad arguments throw.
 */
export interface Ciphers {
  readonly engine: "wasm" | "addon";
  /** Suites, keys and lengths may be mixed. */
  seal(jobs: readonly CipherJob[]): Uint8Array[];
  /** A forged message gives `null` in its place. */
  open(jobs: readonly CipherJob[]): (Uint8Array | null)[];
  /** Writes the run into `frame` at `offset`, and returns the offset after it. */
  sealRun(run: Run, messages: readonly Uint8Array[], frame: Uint8Array, offset: number): number;
  /** Gives `null` if `body` is malformed or any message in it is forged. */
  openRun(run: Run, body: Uint8Array): Uint8Array[] | null;
}
