// Eight messages to a cell, bitsliced: byte j of a cell of `plane[b]` is bit b of their bytes j.
// Moving bytes is then a shuffle, and everything else is logic.

#define WORD_LANES (8 * CELLS)

typedef struct {
  word plane[8];
} block;

typedef struct {
  word first, second;  // half of the lanes each
} sizes;

#define EACH_PLANE(b) _Pragma("unroll") for (uint b = 0; b < 8; b++)

// Where slicing leaves a lane's bit.
#define BIT_OF(lane) ((lane) % CELLS * 8 + (lane) / CELLS)

INLINE void exchange_bits(block* x, uint distance, uint low_bits) {
  EACH_PLANE (b) {
    if (b & distance) continue;
    const word moved = (x->plane[b] >> distance ^ x->plane[b + distance]) & low_bits;
    x->plane[b] ^= moved << distance;
    x->plane[b + distance] ^= moved;
  }
}

// Trades the index of a plane for the index of a bit in its byte.
INLINE void transpose_bits(block* x) {
  exchange_bits(x, 1, 0x55555555);
  exchange_bits(x, 2, 0x33333333);
  exchange_bits(x, 4, 0x0f0f0f0f);
}

INLINE block load_row(const group* g, uint row) {
  global const word* vectors = (global const word*)row_at(g, row);
  block x;
  // A narrow group repeats its first lanes, rather than read its neighbour's.
  EACH_PLANE (v) x.plane[v] = vectors[v * CELLS < g->lanes ? v : 0];
  transpose_bits(&x);
  return x;
}

INLINE void xor_into_row(const group* g, uint row, block x) {
  global word* vectors = (global word*)row_at(g, row);
  transpose_bits(&x);
  EACH_PLANE (v) {
    if (v * CELLS < g->lanes) vectors[v] ^= x.plane[v];
  }
}

INLINE void pad_row(const group* g, uint row, uint size_field) {
  for (uint lane = 0; lane < g->lanes; lane++) {
    pad_block(row_at(g, row) + lane, header_of(g, lane)[size_field]);
  }
}

INLINE void give_verdicts(const group* g, mask forged) {
  for (uint lane = 0; lane < g->lanes; lane++) give_verdict(g, lane, forged >> BIT_OF(lane) & 1);
}

INLINE block zero_block(void) {
  block x;
  EACH_PLANE (b) x.plane[b] = 0;
  return x;
}

INLINE block xor_blocks(block x, block y) {
  EACH_PLANE (b) x.plane[b] ^= y.plane[b];
  return x;
}

INLINE block choose(mask first, block x, block y) {
  const word chosen = spread_mask(first);
  EACH_PLANE (b) x.plane[b] = (x.plane[b] & chosen) | (y.plane[b] & ~chosen);
  return x;
}

INLINE mask nonzero_lanes(block x) {
  word any_plane = 0;
  EACH_PLANE (b) any_plane |= x.plane[b];
  mask lanes = 0;
  for (uint n = 0; n < CELLS; n++) {
    const uchar4 bytes = as_uchar4(or_of_cell(any_plane, n));
    lanes |= (uint)(bytes.x | bytes.y | bytes.z | bytes.w) << 8 * n;
  }
  return lanes;
}

INLINE sizes load_sizes(const group* g, uint size_field) {
  union {
    uint of_lane[WORD_LANES];
    sizes all;
  } size = {{0}};
  for (uint lane = 0; lane < g->lanes; lane++) size.of_lane[lane] = header_of(g, lane)[size_field];
  return size.all;
}

#define LANES_OF_CELL(cell, unused) ((uint4)(0, 1, 2, 3) + 4 * (cell))

INLINE mask lanes_where(word first, word second) {
  const word bit = (word)1 << BIT_OF((word)(EACH_CELL(LANES_OF_CELL, 0)));
  const word both = (first & bit) | (second & bit << 4);
  mask lanes = 0;
#pragma unroll
  for (uint n = 0; n < CELLS; n++) lanes |= or_of_cell(both, n);
  return lanes;
}

INLINE mask longer_than(sizes size, uint bytes) {
  return lanes_where(AS_WORD(size.first > bytes), AS_WORD(size.second > bytes));
}

INLINE mask ends_short(sizes size) {
  return lanes_where(AS_WORD((size.first & 15) != 0), AS_WORD((size.second & 15) != 0));
}

// Each byte holds the bit that `chosen` names of each message's expanded tweak.
INLINE word slice_tweak(tweak t, word chosen) {
  return spread_bits(expand_tweak(t.base), chosen) ^
         (spread_bits(expand_tweak(1), chosen) & spread_mask(t.plus_1)) ^
         (spread_bits(expand_tweak(4), chosen) & spread_mask(t.plus_4));
}
