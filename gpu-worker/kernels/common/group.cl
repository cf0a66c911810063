// What every kernel shape shares: a view of one group, and the tweak.
#include "layout.h"

#ifndef __ENDIAN_LITTLE__
#error "edgeseal's kernels need a little-endian device"
#endif

#ifndef INLINE
#define INLINE static inline __attribute__((always_inline))
#endif

// One bit for each message that a work-item holds.
typedef uint mask;
#define EVERY_MESSAGE 0xffffffffu

typedef struct {
  global uint4* blocks;
  uint row_blocks;
  uint lanes;  // in this view
  uint suite;
  uint ad_rows;
  uint text_rows;
} group;

// `base`, plus 1 or 4 for some messages: lanes differ only in how their last blocks end.
typedef struct {
  uint base;
  mask plus_1;
  mask plus_4;
} tweak;

INLINE group group_at(global uint4* buffer, uint index) {
  global const uint* words = (global const uint*)(buffer + GROUPS_AT + index);
  const uint lanes = words[GROUP_KIND] >> 8, suite = words[GROUP_KIND] & 255;
  const group g = {buffer + words[GROUP_START], lanes, lanes, suite, words[GROUP_AD_ROWS],
                   words[GROUP_TEXT_ROWS]};
  return g;
}

// A view of at most `count` lanes.
INLINE group lanes_of(group g, uint first, uint count) {
  g.blocks += first;
  g.lanes = g.lanes - first < count ? g.lanes - first : count;
  return g;
}

INLINE global uint4* row_at(const group* g, uint row) { return g->blocks + (size_t)row * g->row_blocks; }

INLINE global uint* header_of(const group* g, uint lane) {
  return (global uint*)(row_at(g, HEADER_ROW) + lane);
}

INLINE uint first_text_row(const group* g) { return FIRST_AD_ROW + g->ad_rows; }

// The 8-bit codeword of a 4-bit tweak. The code is linear.
INLINE uint expand_tweak(uint t) {
  return (t & 1) * 0xe1 ^ (t >> 1 & 1) * 0xd2 ^ (t >> 2 & 1) * 0xb4 ^ (t >> 3) * 0x78;
}

// For shapes that hold one message.
INLINE uint tweak_value(tweak t) { return t.base | (t.plus_1 & 1) | (t.plus_4 & 4); }

// Pads the last block of a string of `size` bytes.
INLINE void pad_block(global uint4* block, uint size) {
  const uchar used = size % BLOCK_BYTES;
  if (used == 0) return;
  const uchar16 place = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const uchar16 kept = as_uchar16(*block) & as_uchar16(place < used);
  *block = as_uint4(kept | (as_uchar16(place == used) & (uchar)1));
}

// A forged message's text is wiped before the host can read the buffer.
INLINE void give_verdict(const group* g, uint lane, bool forged) {
  header_of(g, lane)[HEADER_VERDICT] = forged ? VERDICT_FORGED : VERDICT_OK;
  if (!forged) return;
  for (uint row = 0; row < g->text_rows; row++) row_at(g, first_text_row(g) + row)[lane] = 0;
}

constant uchar AES_ROUND_CONSTANTS[10] = {0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36};

constant uchar GIFT_ROUND_CONSTANTS[40] = {0x01, 0x03, 0x07, 0x0f, 0x1f, 0x3e, 0x3d, 0x3b, 0x37, 0x2f,
                                           0x1e, 0x3c, 0x39, 0x33, 0x27, 0x0e, 0x1d, 0x3a, 0x35, 0x2b,
                                           0x16, 0x2c, 0x18, 0x30, 0x21, 0x02, 0x05, 0x0b, 0x17, 0x2e,
                                           0x1c, 0x38, 0x31, 0x23, 0x06, 0x0d, 0x1b, 0x36, 0x2d, 0x1a};
