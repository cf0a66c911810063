// Lays batches out in one buffer for the C core. bindings/packed.h states the layouts.
import { type Suite, suites } from "../../proto/ts/suites.ts";
import type { CipherJob, Ciphers, Run } from "./ciphers.ts";

/** The C core, in WebAssembly or in the addon. */
export interface Core {
  /** A buffer of at least `size` bytes, which the next call works on. */
  arena(size: number): Uint8Array;
  jobs(headersSize: number, slotsSize: number, opening: 0 | 1): boolean | number;
  run(prefixSize: number, bodySize: number, opening: 0 | 1, suite: number, counter: number): boolean | number;
}

/** A batch crosses in parts, each ending with the message that reaches this size. */
const PART_BYTES = 1 << 20;
/** Keeps a part's offsets within 32 bits. */
const MAX_INPUT_BYTES = 1 << 29;
const HEADER_BYTES = 10;
const SIZE_BYTES = 4;

const suitesById: Suite[] = [];
for (const suite of suites) suitesById[suite.id] = suite;

function checkBytes(name: string, value: Uint8Array, least = 0, most = MAX_INPUT_BYTES): void {
  // The second test admits arrays from another realm, such as a frame or a test's sandbox.
  if (!(value instanceof Uint8Array) && Object.prototype.toString.call(value) !== "[object Uint8Array]") {
    throw new TypeError(`${name} must be a Uint8Array`);
  }
  if (value.length < least || value.length > most) {
    throw new RangeError(
      `${name} must be ${least < most ? `${least} to ` : ""}${most} bytes, not ${value.length}`,
    );
  }
}

function checkKeyed({ suite: id, key, ad }: CipherJob | Run): Suite {
  const suite = typeof id === "number" ? suitesById[id] : undefined;
  if (!suite) throw new RangeError(`no cipher suite has the id ${id}`);
  checkBytes("the key", key, suite.keyBytes, suite.keyBytes);
  checkBytes("the associated data", ad);
  return suite;
}

function checkCounters(first: number, count: number): void {
  if (!Number.isInteger(first) || first < 0 || count > 2 ** 53 - first) {
    throw new RangeError(`counters must be whole numbers from 0 to 2^53 - 1, but start at ${first}`);
  }
}

function writeSize(bytes: Uint8Array, at: number, size: number): void {
  bytes[at] = size;
  bytes[at + 1] = size >> 8;
  bytes[at + 2] = size >> 16;
  bytes[at + 3] = size >> 24;
}

function readSize(bytes: Uint8Array, at: number): number {
  const low = (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16);
  return low + (bytes[at + 3] ?? 0) * 2 ** 24;
}

function cryptJobs(core: Core, jobs: readonly CipherJob[], opening: 0 | 1): (Uint8Array | null)[] {
  const results: (Uint8Array | null)[] = [];
  while (results.length < jobs.length) {
    const first = results.length;
    let end = first;
    let headersSize = 0;
    let slotsSize = 0;
    for (; end < jobs.length && headersSize + slotsSize < PART_BYTES; end++) {
      const job = jobs[end] as CipherJob;
      const suite = checkKeyed(job);
      checkBytes("the nonce", job.nonce, suite.minNonceBytes, suite.maxNonceBytes);
      checkBytes("the input", job.input);
      headersSize += HEADER_BYTES + job.key.length + job.nonce.length + job.ad.length;
      slotsSize += 1 + job.input.length + (opening ? 0 : suite.tagBytes);
    }

    const arena = core.arena(headersSize + slotsSize);
    for (let i = first, header = 0, slot = headersSize; i < end; i++) {
      const { suite, key, nonce, ad, input } = jobs[i] as CipherJob;
      writeSize(arena, header, ad.length);
      writeSize(arena, header + SIZE_BYTES, input.length);
      arena[header + 2 * SIZE_BYTES] = suite;
      arena[header + 2 * SIZE_BYTES + 1] = nonce.length;
      header += HEADER_BYTES;
      arena.set(key, header);
      arena.set(nonce, header + key.length);
      header += key.length + nonce.length;
      arena.set(ad, header);
      header += ad.length;
      arena.set(input, slot + 1);
      slot += 1 + input.length + (opening ? 0 : (suitesById[suite] as Suite).tagBytes);
    }
    const sound = core.jobs(headersSize, slotsSize, opening);
    // Results are views of one copy: an allocation for each would cost more than the cipher.
    const slots = arena.slice(headersSize, headersSize + slotsSize);
    arena.fill(0, headersSize, headersSize + slotsSize);
    if (!sound) throw staleBuild();

    const { buffer } = slots;
    for (let i = first, slot = 0; i < end; i++) {
      const { suite, input } = jobs[i] as CipherJob;
      const { tagBytes } = suitesById[suite] as Suite;
      const size = input.length + (opening ? -tagBytes : tagBytes);
      results.push(slots[slot] === 0 ? new Uint8Array(buffer, slot + 1, size) : null);
      slot += 1 + (opening ? input.length : size);
    }
  }
  return results;
}

function staleBuild(): Error {
  return new Error("these ciphers lack that suite; load them by its name, or build them again");
}

function arenaForRun(core: Core, { key, ad }: Run, bodySize: number): Uint8Array {
  const arena = core.arena(key.length + ad.length + bodySize);
  arena.set(key);
  arena.set(ad, key.length);
  return arena;
}

function sealRun(core: Core, run: Run, messages: readonly Uint8Array[], frame: Uint8Array, offset: number) {
  const { tagBytes } = checkKeyed(run);
  checkCounters(run.firstCounter, messages.length);
  checkBytes("the frame", frame);
  let left = 0;
  for (const message of messages) {
    checkBytes("a message", message);
    left += SIZE_BYTES + message.length + tagBytes;
  }
  if (!Number.isInteger(offset) || offset < 0 || offset + left > frame.length) {
    throw new RangeError(`a frame of ${frame.length} bytes has no room for ${left} at offset ${offset}`);
  }

  const start = run.key.length + run.ad.length;
  let written = offset;
  for (let first = 0; first < messages.length; ) {
    let next = first;
    let size = 0;
    while (next < messages.length && size < PART_BYTES) {
      size += SIZE_BYTES + (messages[next++] as Uint8Array).length + tagBytes;
    }
    const arena = arenaForRun(core, run, size);
    for (let i = first, at = start; i < next; i++) {
      const message = messages[i] as Uint8Array;
      writeSize(arena, at, message.length + tagBytes);
      arena.set(message, at + SIZE_BYTES);
      at += SIZE_BYTES + message.length + tagBytes;
    }
    if (!core.run(start, size, 0, run.suite, run.firstCounter + first)) {
      arena.fill(0);
      throw staleBuild();
    }
    frame.set(arena.subarray(start, start + size), written);
    written += size;
    first = next;
  }
  return written;
}

const SLAB_BYTES = 8192;
const slabs = new WeakMap<Uint8Array, { buffer: ArrayBuffer; offset: number; end: number }>();

/**
 * Room for opened messages. Allocating costs as much as opening a short one, so consecutive runs share
 * a slab, but only runs under one key.
 */
function reserve(key: Uint8Array, size: number): { buffer: ArrayBuffer; offset: number } {
  if (size > SLAB_BYTES / 8) return { buffer: new ArrayBuffer(size), offset: 0 };
  let slab = slabs.get(key);
  // A slab that the caller has transferred has no length.
  if (!slab || slab.end + size > slab.buffer.byteLength) {
    slab = { buffer: new ArrayBuffer(SLAB_BYTES), offset: 0, end: 0 };
    slabs.set(key, slab);
  }
  slab.offset = slab.end;
  slab.end += size;
  return slab;
}

function openRun(core: Core, run: Run, body: Uint8Array): Uint8Array[] | null {
  const { tagBytes } = checkKeyed(run);
  checkBytes("the body", body);
  const start = run.key.length + run.ad.length;
  const messages: Uint8Array[] = [];
  for (let from = 0; from < body.length; ) {
    let to = from;
    let count = 0;
    for (; to < body.length && to - from < PART_BYTES; count++) to += SIZE_BYTES + readSize(body, to);
    if (to > body.length) return null;
    checkCounters(run.firstCounter, messages.length + count);

    const size = to - from;
    const arena = arenaForRun(core, run, size);
    arena.set(size === body.length ? body : body.subarray(from, to), start);
    const genuine = core.run(start, size, 1, run.suite, run.firstCounter + messages.length);
    if (!genuine) {
      arena.fill(0, start, start + size);
      return null;
    }
    const { buffer, offset } = reserve(run.key, size);
    new Uint8Array(buffer, offset, size).set(arena.subarray(start, start + size));
    arena.fill(0, start, start + size);
    for (let at = 0; at < size; ) {
      const sealedSize = readSize(body, from + at);
      messages.push(new Uint8Array(buffer, offset + at + SIZE_BYTES, sealedSize - tagBytes));
      at += SIZE_BYTES + sealedSize;
    }
    from = to;
  }
  return messages;
}

export function packedCiphers(engine: Ciphers["engine"], core: Core): Ciphers {
  return {
    engine,
    // Sealing refuses no job that passed the checks.
    seal: (jobs) => cryptJobs(core, jobs, 0) as Uint8Array[],
    open: (jobs) => cryptJobs(core, jobs, 1),
    sealRun: (run, messages, frame, offset) => sealRun(core, run, messages, frame, offset),
    openRun: (run, body) => openRun(core, run, body),
  };
}
