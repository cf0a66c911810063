// PIPO-64 in plain JavaScript, for keys of 16 or 32 bytes. pipo.c has the twins of these functions.

const ROTATIONS = Uint8Array.of(0, 7, 4, 3, 6, 5, 1, 2);
/** A block's eight rows. */
const ROWS = new Uint8Array(8);
const COLUMNS = new Uint8Array(8);

/** The S-box on all eight columns at once. */
function substituteByCircuit(rows: Uint8Array): void {
  const x0 = rows[0] as number;
  const x1 = rows[1] as number;
  const x3 = rows[3] as number;
  const x6 = rows[6] as number;
  const x7 = rows[7] as number;
  const a = (rows[5] as number) ^ (x6 & x7);
  const b = (rows[4] as number) ^ (x3 & a);
  const c = x7 ^ b;
  const d = x6 ^ x3;
  const e = a ^ c;
  const f = (rows[2] as number) ^ (x0 & x1);
  const g = x0 ^ (x1 | f);
  const h = x1 ^ (f | g);
  const y0 = c ^ h;
  const y5 = b ^ (d & e) ^ g;
  const y6 = x3 ^ (a | b) ^ ~f;
  const m = d ^ (e & y0);
  const u = y0 ^ m;
  const v = y6 ^ e;
  const y3 = m ^ (y5 | y6);
  rows[0] = y0;
  rows[1] = g ^ v;
  rows[2] = ~f ^ u;
  rows[3] = y3;
  rows[4] = e ^ (y3 | y5);
  rows[5] = y5;
  rows[6] = y6;
  rows[7] = h ^ y5 ^ (u & v);
}

function transpose(to: Uint8Array, from: Uint8Array): void {
  for (let row = 0; row < 8; row++) {
    let bits = 0;
    for (let column = 0; column < 8; column++) {
      bits |= (((from[column] as number) >> row) & 1) << column;
    }
    to[row] = bits;
  }
}

const S_BOX = Uint8Array.from({ length: 256 }, (_, input) => {
  transpose(ROWS, COLUMNS.fill(input));
  substituteByCircuit(ROWS);
  transpose(COLUMNS, ROWS);
  return COLUMNS[0] as number;
});

/** It indexes memory by secret data, which is why no suite does this. */
function substituteByTable(rows: Uint8Array): void {
  transpose(COLUMNS, rows);
  for (let column = 0; column < 8; column++) {
    COLUMNS[column] = S_BOX[COLUMNS[column] as number] as number;
  }
  transpose(rows, COLUMNS);
}

function rotateAndAddKey(rows: Uint8Array, key: Uint8Array, round: number): void {
  const piece = (8 * round) & (key.length - 1);
  for (let row = 0; row < 8; row++) {
    const bits = ROTATIONS[row] as number;
    const value = rows[row] as number;
    rows[row] = ((value << bits) | (value >> (8 - bits))) ^ (key[piece + row] as number);
  }
  rows[0] = (rows[0] as number) ^ round;
}

function load(key: Uint8Array, blocks: Uint8Array, at: number): void {
  for (let row = 0; row < 8; row++) {
    ROWS[row] = (blocks[at + row] as number) ^ (key[row] as number);
  }
}

function store(blocks: Uint8Array, at: number): void {
  for (let row = 0; row < 8; row++) {
    blocks[at + row] = ROWS[row] as number;
  }
}

// The next two share no function that takes the S-layer, as its call would then not be inlined.

export function pipoCircuit(key: Uint8Array, blocks: Uint8Array): void {
  const rounds = key.length === 16 ? 13 : 17;
  for (let at = 0; at < blocks.length; at += 8) {
    load(key, blocks, at);
    for (let round = 1; round < 18; round++) {
      if (round <= rounds) {
        substituteByCircuit(ROWS);
        rotateAndAddKey(ROWS, key, round);
      }
    }
    store(blocks, at);
  }
}

export function pipoTable(key: Uint8Array, blocks: Uint8Array): void {
  const rounds = key.length === 16 ? 13 : 17;
  for (let at = 0; at < blocks.length; at += 8) {
    load(key, blocks, at);
    for (let round = 1; round < 18; round++) {
      if (round <= rounds) {
        substituteByTable(ROWS);
        rotateAndAddKey(ROWS, key, round);
      }
    }
    store(blocks, at);
  }
}
