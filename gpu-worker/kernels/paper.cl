// The methods of Park and Seo (Sensors 2021, 21, 1987), for comparison only: all of them look up
// tables by secret indices. One message to a work-item. METHOD adds one to those before it.
#define BASELINE 0
#define PRECOMPUTED_TWEAKS 1
#define UNROLLED_ROUNDS 2
#define T_TABLES 3
#define SHUFFLED_T_TABLES 4

#include "common/group.cl"
#include "scalar/lane.cl"
#include "paper/tables.cl"

#if METHOD >= UNROLLED_ROUNDS
#define ROUNDS_LOOP _Pragma("unroll") for
#else
#define ROUNDS_LOOP _Pragma("unroll 1") for
#endif

typedef struct {
  uint4 keys[40];
  global const uchar* sbox;
  local const uint* t_tables;  // four of 256 entries
  local const uchar* shuffle;
  bool is_gift;
} cipher;

INLINE uint code_of(uint t) {
  if (METHOD >= PRECOMPUTED_TWEAKS) return TWEAK_CODES[t];
  uint parity = 0;
  for (uint bit = 0; bit < 4; bit++) parity ^= t >> bit & 1;
  return t | (parity ? t ^ 15 : t) << 4;
}

INLINE uint look_up(const cipher* c, uint table, uint x) {
  const uint index = x >> 8 * table & 255;
  return c->t_tables[256 * table + (METHOD >= SHUFFLED_T_TABLES ? c->shuffle[index] : index)];
}

// One column of a round. `x` starts at that column.
INLINE uint aes_column(const cipher* c, uint4 x, bool mix) {
  if (METHOD >= T_TABLES) {
    const uint4 t =
        (uint4)(look_up(c, 0, x.s0), look_up(c, 1, x.s1), look_up(c, 2, x.s2), look_up(c, 3, x.s3));
    if (mix) return t.s0 ^ t.s1 ^ t.s2 ^ t.s3;
    // Each entry holds the plain S-box's value in the row after its own.
    return rotate_left((t.s0 & 0xff00) | (t.s1 & 0xff0000) | (t.s2 & 0xff000000) | (t.s3 & 0xff), 24);
  }
  const uint shifted = (x.s0 & 0xff) | (x.s1 & 0xff00) | (x.s2 & 0xff0000) | (x.s3 & 0xff000000);
  const uint column = substitute_bytes(c->sbox, shifted);
  if (!mix) return column;
  const uint next = rotate_left(column, 24);
  return double_bytes(column ^ next) ^ next ^ rotate_left(column ^ next, 16);
}

INLINE uint4 aes_encipher(const cipher* c, uint4 x, uint t, bool six_rounds) {
  x ^= c->keys[0];
  ROUNDS_LOOP (uint round = 1; round <= 10; round++) {
    const bool mix = round < 10;
    x = (uint4)(aes_column(c, x, mix), aes_column(c, x.s1230, mix), aes_column(c, x.s2301, mix),
                aes_column(c, x.s3012, mix));
    if (round == 10 || (six_rounds && round == 6)) break;
    x ^= c->keys[round];
    if (round % 2 == 0) x.lo ^= (uint2)(code_of(t) & 15, code_of(t) >> 4) * 0x204081 & 0x01010101;
  }
  return x ^ c->keys[10];
}

INLINE uint4 gift_round(uint4 x) {
  const uint words[4] = {x.s0, x.s1, x.s2, x.s3};
  uint4 moved = 0;
#pragma unroll 1
  for (uint n = 0; n < 32; n++) {  // bit s of nibble n goes to word (s - n) mod 4
    const uint nibble = GIFT_SBOX[words[n / 8] >> n % 8 * 4 & 15];
    moved |= (nibble & (uint4)1 << ((uint4)(0, 1, 2, 3) + n) % 4) << n / 4 * 4;
  }
  return moved;
}

INLINE uint4 gift_encipher(const cipher* c, uint4 x, uint t) {
#pragma unroll 1
  for (uint first = 0; first < 40; first += 5) {
    if (first > 0) x ^= spread_to_nibbles(code_of(t));
    ROUNDS_LOOP (uint round = 0; round < 5; round++) x = gift_round(x) ^ c->keys[first + round];
  }
  return x;
}

INLINE void expand_key(cipher* c, const group* g) {
  uint4 key = load_row(g, KEY_ROW);
  c->is_gift = g->suite == SUITE_TWEGIFT;
  if (c->is_gift) {
    for (uint round = 0; round < 40; round++) c->keys[round] = gift_next_round_key(&key, round);
  } else {
    c->keys[0] = key;
    for (uint round = 1; round <= 10; round++) c->keys[round] = key = aes_next_key(c->sbox, key, round);
  }
}

INLINE block encipher(const cipher* c, block x, tweak t, bool six_rounds) {
  return c->is_gift ? gift_encipher(c, x, tweak_value(t)) : aes_encipher(c, x, tweak_value(t), six_rounds);
}

#include "common/estate.cl"

kernel void run_groups(global uint4* buffer, uint groups, uint opening) {
  cipher c;
  c.sbox = (global const uchar*)(buffer + SBOX_AT);
#if METHOD >= T_TABLES
  local uint t_tables[4 * 256];
  local uchar shuffle[256];
  for (uint i = get_local_id(0); i < 256; i += get_local_size(0)) {
    const uint place = METHOD >= SHUFFLED_T_TABLES ? ((global const uchar*)(buffer + SHUFFLE_AT))[i] : i;
    const uint entry = t_table_entry(c.sbox[i]);
    shuffle[i] = place;
    for (uint table = 0; table < 4; table++) t_tables[256 * table + place] = rotate_left(entry, 8 * table);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  c.t_tables = t_tables;
  c.shuffle = shuffle;
#endif
  group g;
  if (view_lane(&g, buffer, groups)) run_estate(&g, &c, opening);
}
