/* The tables of twegift_lanes.vector.c, worked out by the compiler once for all paths. Each value is named
 * in an enum first: spelt out inside nested braces, it takes a compiler seconds and clang-tidy minutes. */
#include "twegift.h"

#define NIBBLE(j, r, odd) NIBBLE_##j##_##r##_##odd
#define NAME_NIBBLE(j, r, odd) NIBBLE(j, r, odd) = NIBBLE_AT(2 * (j) + (odd), r)
#define NAME_NIBBLES(r, constant) EACH_BYTE(NAME_NIBBLE, r, 0), EACH_BYTE(NAME_NIBBLE, r, 1)
enum { EACH_ROUND(NAME_NIBBLES) };

/* Round r takes words r and r + 2 of the key schedule. Word i is the key's word i mod 4, with its
 * halves rotated i / 4 times: the low by 12 bits and the high by 2. */
#define KEY_BIT(n, i) (((n)&16) | (((n) + (i) / 4 * ((n)&16 ? 2 : 12)) & 15))
/* Where expand_keys puts bit n of a word. The top bit chooses the second vector. */
#define KEY_BYTE(n) (((n)&4) << 5 | ((n)&3) << 2 | (n) >> 3)
#define SOURCE(j, r, slice, odd) SOURCE_##j##_##r##_##slice##_##odd
#define NAME_SOURCE(j, r, slice, odd) \
  SOURCE(j, r, slice, odd) = KEY_BYTE(KEY_BIT(NIBBLE(j, r, odd), (r) + 2 * (slice)))
#define NAME_SLICE(r, slice) EACH_BYTE(NAME_SOURCE, r, slice, 0), EACH_BYTE(NAME_SOURCE, r, slice, 1)
#define NAME_SOURCES(r, constant) NAME_SLICE(r, 0), NAME_SLICE(r, 1)
enum { EACH_ROUND(NAME_SOURCES) };

#define SLICE_SOURCES(r, slice)                                          \
  {                                                                      \
    {EACH_BYTE(SOURCE, r, slice, 0)}, { EACH_BYTE(SOURCE, r, slice, 1) } \
  }
#define ROUND_SOURCES(r, constant) \
  { SLICE_SOURCES(r, 0), SLICE_SOURCES(r, 1) }
const uint8_t es_twegift_key_sources[GIFT_ROUNDS][2][2][16] = {EACH_ROUND(ROUND_SOURCES)};

#define CONSTANT_BYTE(j, r, odd, constant) (ROUND_WORD(constant) >> NIBBLE(j, r, odd) & 1 ? 0 : 0xff)
#define INVERTED_CONSTANT(r, constant)                                                       \
  {                                                                                          \
    {EACH_BYTE(CONSTANT_BYTE, r, 0, constant)}, { EACH_BYTE(CONSTANT_BYTE, r, 1, constant) } \
  }
const uint8_t es_twegift_constant_planes[GIFT_ROUNDS][2][16] = {EACH_ROUND(INVERTED_CONSTANT)};
