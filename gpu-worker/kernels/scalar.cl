// The shape for GPUs: one message to a work-item, and one group to a warp, which so never diverges.
// No tables and no local memory, so there are no bank conflicts to leak or to wait for. The rounds
// are unrolled to keep their keys in registers.
#include "common/group.cl"
#include "scalar/lane.cl"
#include "scalar/bits.cl"
#include "common/circuits.cl"
#include "scalar/aes.cl"
#include "scalar/gift.cl"
#include "scalar/limbs.cl"
#include "common/ascon.cl"

typedef struct {
  uint4 keys[20];
  bool is_gift;
} cipher;

// Both schedules end in the same place. Otherwise LLVM merges their last stores into one with a
// variable address, and every key moves from registers to memory.
#define AES_KEYS(c) ((c)->keys + 20 - 11)

INLINE void expand_key(cipher* c, const group* g) {
  c->is_gift = g->suite == SUITE_TWEGIFT;
  if (c->is_gift) {
    gift_expand_key(c->keys, load_row(g, KEY_ROW));
  } else {
    aes_expand_key(AES_KEYS(c), load_row(g, KEY_ROW));
  }
}

INLINE block encipher(const cipher* c, block x, tweak t, bool six_rounds) {
  const uint code = expand_tweak(tweak_value(t));
  return c->is_gift ? gift_encipher(c->keys, x, code) : aes_encipher(AES_KEYS(c), x, code, six_rounds);
}

#include "common/estate.cl"

kernel void run_groups(global uint4* buffer, uint groups, uint opening) {
  group g;
  if (!view_lane(&g, buffer, groups)) return;
  if (g.suite == SUITE_ASCON) {
    run_ascon(&g, opening);
  } else {
    cipher c;
    run_estate(&g, &c, opening);
  }
}
