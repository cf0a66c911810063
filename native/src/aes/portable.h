/* The steps of an AES round in plain C and without tables. A block's low half is columns 0 and 1. */
#include "aes.h"

typedef uint64_t plane;
#include "sbox.h"

/* With the low nibbles in one word and the high in the other, a plane is every fourth bit. */
static block substitute(block b) {
  SWAP_BITS(uint64_t, b.low, b.high, 4, EVERY_BYTE(0x0f));
  plane q[8];
  ES_UNROLL for (int i = 0; i < 4; i++) q[i] = b.low >> i, q[i + 4] = b.high >> i;
  aes_sbox(q);
  b = (block){0, 0};
  ES_UNROLL for (int i = 0; i < 4; i++) {
    b.low |= (q[i] & EVERY_BYTE(0x11)) << i;
    b.high |= (q[i + 4] & EVERY_BYTE(0x11)) << i;
  }
  SWAP_BITS(uint64_t, b.low, b.high, 4, EVERY_BYTE(0x0f));
  return b;
}

/* Rows 2 and 3 move by two columns, and then rows 1 and 3 by one. */
ES_INLINE block shift_rows(block b) {
  SWAP_BITS(uint64_t, b.low, b.high, 0, EVERY_COLUMN(0xffff0000));
  const uint64_t odd = EVERY_COLUMN(0xff00ff00);
  return (block){(b.low & ~odd) | ((b.low >> 32 | b.high << 32) & odd),
                 (b.high & ~odd) | ((b.high >> 32 | b.low << 32) & odd)};
}

ES_INLINE uint64_t turn_columns(uint64_t columns, int rows) {
  const uint64_t staying = EVERY_COLUMN(UINT32_MAX >> 8 * rows);
  return (columns >> 8 * rows & staying) | (columns << (32 - 8 * rows) & ~staying);
}

ES_INLINE uint64_t mix_columns(uint64_t columns) {
  const uint64_t next = turn_columns(columns, 1), sum = columns ^ next, top = sum & EVERY_BYTE(0x80);
  const uint64_t doubled = (sum ^ top) << 1 ^ ((top - (top >> 7)) & EVERY_BYTE(0x1b));
  return doubled ^ next ^ turn_columns(sum, 2);
}
