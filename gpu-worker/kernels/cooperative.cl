// Park and Seo's last method, for comparison only: a work-group of 16 takes one message, a byte of
// the block to each work-item, and trades bytes through local memory. Its tables leak timing.
#include "common/group.cl"
#include "paper/tables.cl"

typedef uint block;  // this work-item's byte
typedef uint sizes;

#include "common/one_message.cl"

typedef struct {
  uchar keys[40];
  global const uchar* sbox;
  local const uint* t_table;
  local uchar* bytes;
  bool is_gift;
} cipher;

INLINE uint own_place(void) { return get_local_id(0); }
INLINE global uchar* own_byte(const group* g, uint row) {
  return (global uchar*)row_at(g, row) + own_place();
}

INLINE uint own_byte_of(uint4 x) {
  const uint words[4] = {x.s0, x.s1, x.s2, x.s3};
  return words[own_place() / 4] >> own_place() % 4 * 8 & 255;
}

INLINE block load_row(const group* g, uint row) { return *own_byte(g, row); }
INLINE void xor_into_row(const group* g, uint row, block x) { *own_byte(g, row) ^= x; }

INLINE void pad_row(const group* g, uint row, uint size_field) {
  const uint used = load_sizes(g, size_field) % BLOCK_BYTES;
  if (used > 0 && own_place() >= used) *own_byte(g, row) = own_place() == used;
}

INLINE void give_verdicts(const group* g, mask forged) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (own_place() == 0) give_verdict(g, 0, forged);
}

INLINE void share(const cipher* c, block x) {
  barrier(CLK_LOCAL_MEM_FENCE);
  c->bytes[own_place()] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE mask nonzero(const cipher* c, block x) {
  share(c, x);
  uint any = 0;
  for (uint i = 0; i < BLOCK_BYTES; i++) any |= c->bytes[i];
  return any;
}

INLINE block aes_round(const cipher* c, bool mix) {
  const uint column = own_place() / 4, row = own_place() % 4;
  if (!mix) return c->t_table[c->bytes[(column + row) % 4 * 4 + row]] >> 8 & 255;
  uint mixed = 0;
  for (uint r = 0; r < 4; r++) mixed ^= rotate_left(c->t_table[c->bytes[(column + r) % 4 * 4 + r]], 8 * r);
  return mixed >> 8 * row & 255;
}

INLINE block gift_round(const cipher* c) {
  uint moved = 0;
  for (uint bit = 0; bit < 8; bit++) {
    const uint from = gift_source_of(8 * own_place() + bit);
    moved |= (GIFT_SBOX[c->bytes[from / 8] >> (from & 4) & 15] >> from % 4 & 1) << bit;
  }
  return moved;
}

INLINE void expand_key(cipher* c, const group* g) {
  uint4 key = *row_at(g, KEY_ROW);
  c->is_gift = g->suite == SUITE_TWEGIFT;
  if (c->is_gift) {
    for (uint round = 0; round < 40; round++) c->keys[round] = own_byte_of(gift_next_round_key(&key, round));
  } else {
    c->keys[0] = own_byte_of(key);
    for (uint round = 1; round <= 10; round++)
      c->keys[round] = own_byte_of(key = aes_next_key(c->sbox, key, round));
  }
}

// Both ciphers share one loop, as some compilers copy all the code between barriers in branches.
INLINE block encipher(const cipher* c, block x, tweak t, bool six_rounds) {
  const uint code = TWEAK_CODES[tweak_value(t)];
  const uint own_code = c->is_gift ? own_byte_of(spread_to_nibbles(code)) : code >> own_place() & 1;
  const uint rounds = c->is_gift ? 40 : six_rounds ? 6 : 10, tweak_every = c->is_gift ? 5 : 2;
  if (!c->is_gift) x ^= c->keys[0];
  for (uint round = 1; round <= rounds; round++) {
    share(c, x);
    x = c->is_gift ? gift_round(c) ^ c->keys[round - 1]
                   : aes_round(c, round < 10) ^ c->keys[round < rounds ? round : 10];
    if (round % tweak_every == 0 && round < rounds) x ^= own_code;
  }
  return x;
}

#include "common/estate.cl"

kernel __attribute__((reqd_work_group_size(BLOCK_BYTES, 1, 1))) void run_groups(global uint4* buffer,
                                                                                uint groups, uint opening) {
  local uint t_table[256];
  local uchar bytes[BLOCK_BYTES];
  group g = group_at(buffer, get_group_id(0) / GROUP_LANES);
  const uint lane = get_group_id(0) % GROUP_LANES;
  if (lane >= g.lanes) return;
  g = lanes_of(g, lane, 1);
  cipher c;
  c.sbox = (global const uchar*)(buffer + SBOX_AT);
  c.t_table = t_table;
  c.bytes = bytes;
  for (uint i = own_place(); i < 256; i += BLOCK_BYTES) t_table[i] = t_table_entry(c.sbox[i]);
  run_estate(&g, &c, opening);
}
