// LEA-128 in plain JavaScript. Both functions encrypt whole blocks in place, and lea.c has their twins.

const DELTA = Int32Array.of(0xc3efe9db, 0x44626b02, 0x79e27c8a, 0x78df30ec);
const ROUND_KEYS = new Int32Array(4 * 24);

// JavaScript has no rotation. Its shifts take their count modulo 32, and `>>>` reads a word as unsigned.
const rotate = (word: number, bits: number): number => (word << bits) | (word >>> -bits);

const wordsOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function leaStored(key: Uint8Array, blocks: Uint8Array): void {
  const [keyWords, words, keys] = [wordsOf(key), wordsOf(blocks), ROUND_KEYS];
  let t0 = keyWords.getInt32(0, true);
  let t1 = keyWords.getInt32(4, true);
  let t2 = keyWords.getInt32(8, true);
  let t3 = keyWords.getInt32(12, true);
  for (let round = 0; round < 24; round++) {
    const delta = DELTA[round & 3] as number;
    keys[4 * round] = t0 = rotate(t0 + rotate(delta, round), 1);
    keys[4 * round + 1] = t1 = rotate(t1 + rotate(delta, round + 1), 3);
    keys[4 * round + 2] = t2 = rotate(t2 + rotate(delta, round + 2), 6);
    keys[4 * round + 3] = t3 = rotate(t3 + rotate(delta, round + 3), 11);
  }
  for (let at = 0; at < blocks.length; at += 16) encryptStored(words, at);
}

function encryptStored(words: DataView, at: number): void {
  const keys = ROUND_KEYS;
  let x0 = words.getInt32(at, true);
  let x1 = words.getInt32(at + 4, true);
  let x2 = words.getInt32(at + 8, true);
  let x3 = words.getInt32(at + 12, true);
  for (let round = 0; round < 24; round++) {
    const first = x0;
    const shared = keys[4 * round + 1] as number;
    x0 = rotate(((x0 ^ (keys[4 * round] as number)) + (x1 ^ shared)) | 0, 9);
    x1 = rotate(((x1 ^ (keys[4 * round + 2] as number)) + (x2 ^ shared)) | 0, 27);
    x2 = rotate(((x2 ^ (keys[4 * round + 3] as number)) + (x3 ^ shared)) | 0, 29);
    x3 = first;
  }
  words.setInt32(at, x0, true);
  words.setInt32(at + 4, x1, true);
  words.setInt32(at + 8, x2, true);
  words.setInt32(at + 12, x3, true);
}

export function leaOnTheFly(key: Uint8Array, blocks: Uint8Array): void {
  const [keyWords, words] = [wordsOf(key), wordsOf(blocks)];
  for (let at = 0; at < blocks.length; at += 16) encryptOnTheFly(keyWords, words, at);
}

function encryptOnTheFly(keyWords: DataView, words: DataView, at: number): void {
  let t0 = keyWords.getInt32(0, true);
  let t1 = keyWords.getInt32(4, true);
  let t2 = keyWords.getInt32(8, true);
  let t3 = keyWords.getInt32(12, true);
  let x0 = words.getInt32(at, true);
  let x1 = words.getInt32(at + 4, true);
  let x2 = words.getInt32(at + 8, true);
  let x3 = words.getInt32(at + 12, true);
  for (let round = 0; round < 24; round++) {
    const delta = DELTA[round & 3] as number;
    t0 = rotate((t0 + rotate(delta, round)) | 0, 1);
    t1 = rotate((t1 + rotate(delta, round + 1)) | 0, 3);
    t2 = rotate((t2 + rotate(delta, round + 2)) | 0, 6);
    t3 = rotate((t3 + rotate(delta, round + 3)) | 0, 11);
    const first = x0;
    x0 = rotate(((x0 ^ t0) + (x1 ^ t1)) | 0, 9);
    x1 = rotate(((x1 ^ t2) + (x2 ^ t1)) | 0, 27);
    x2 = rotate(((x2 ^ t3) + (x3 ^ t1)) | 0, 29);
    x3 = first;
  }
  words.setInt32(at, x0, true);
  words.setInt32(at + 4, x1, true);
  words.setInt32(at + 8, x2, true);
  words.setInt32(at + 12, x3, true);
}
