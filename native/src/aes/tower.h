/* AES rounds on one block with byte lookups within registers, by Hamburg's method (CHES 2009).
 *
 * GF(256) is taken over its subfield GF(16), whose basis is the powers of g = 0x5c. With t = 0xb2,
 * a root of t^2 + gt + g, the byte with nibbles i (high) and k stands for i*t + (i + k)*(t + g).
 * An inverse then takes only sums and reciprocals of nibbles. 0x80 stands for 1/0, and looks up 0. */
#include "patterns.h"

typedef block_bytes table_pair[2];

#ifdef ES_VECTOR_WASM
#define TABLES static const volatile table_pair /* as in VEC_PATTERN */
#else
#define TABLES static const table_pair
#endif

/* clang-format off */
/* The change of basis, by low and by high nibble. */
TABLES to_tower = {
    {0x00, 0x90, 0x71, 0xe1, 0xd2, 0x42, 0xa3, 0x33, 0x82, 0x12, 0xf3, 0x63, 0x50, 0xc0, 0x21, 0xb1},
    {0x00, 0xb8, 0x0f, 0xb7, 0xf8, 0x40, 0xf7, 0x4f, 0xd7, 0x6f, 0xd8, 0x60, 0x2f, 0x97, 0x20, 0x98}};
TABLES from_tower = {
    {0x00, 0xee, 0x55, 0xbb, 0x6a, 0x84, 0x3f, 0xd1, 0xf1, 0x1f, 0xa4, 0x4a, 0x9b, 0x75, 0xce, 0x20},
    {0x00, 0x5c, 0xe0, 0xbc, 0x50, 0x0c, 0xb0, 0xec, 0x5d, 0x01, 0xbd, 0xe1, 0x0d, 0x51, 0xed, 0xb1}};
/* 1/x and g/x. */
TABLES quotients = {
    {0x80, 0x01, 0x09, 0x0e, 0x0d, 0x0b, 0x07, 0x06, 0x0f, 0x02, 0x0c, 0x05, 0x0a, 0x04, 0x03, 0x08},
    {0x80, 0x02, 0x01, 0x0f, 0x09, 0x05, 0x0e, 0x0c, 0x0d, 0x04, 0x0b, 0x0a, 0x07, 0x08, 0x06, 0x03}};
/* From the two results of invert() to the S-box's output less its constant, and to twice that. */
TABLES once = {
    {0x00, 0x65, 0x76, 0xbd, 0x57, 0xf9, 0xcb, 0xae, 0xd8, 0x8f, 0x32, 0x44, 0x9c, 0x21, 0xea, 0x13},
    {0x00, 0x78, 0xd0, 0x1e, 0xe0, 0x56, 0xce, 0xb6, 0x66, 0x86, 0x98, 0x48, 0x2e, 0x30, 0xfe, 0xa8}};
TABLES twice = {
    {0x00, 0x75, 0xa0, 0x56, 0x48, 0xcb, 0xf6, 0x83, 0x23, 0x6b, 0x3d, 0x9d, 0xbe, 0xe8, 0x1e, 0xd5},
    {0x00, 0x44, 0xa9, 0x06, 0xbf, 0x54, 0xaf, 0xeb, 0x42, 0xfd, 0xfb, 0x52, 0x10, 0x16, 0xb9, 0xed}};
/* clang-format on */

typedef struct {
  block first, second;
} nibbles;

#define LOOK_UP(tables, n) \
  (vec_lookup((vec)(tables)[0], (n).first) ^ vec_lookup((vec)(tables)[1], (n).second))
#define SAME(j, value) (value)

ES_INLINE nibbles split(block b) {
  const block low = VEC_PATTERN(SAME, 0x0f);
  return (nibbles){b & low, b >> 4 & low};
}

ES_INLINE block enter(block b) {
  const nibbles n = split(b);
  return LOOK_UP(to_tower, n);
}

ES_INLINE block leave(block b) {
  const nibbles n = split(b);
  return LOOK_UP(from_tower, n);
}

ES_INLINE nibbles invert(block b) {
  const nibbles n = split(b);
  const block k = n.first, i = n.second, j = i ^ k;
  const block reciprocal = (block)quotients[0], g_over_k = vec_lookup((block)quotients[1], k);
  return (nibbles){vec_lookup(reciprocal, vec_lookup(reciprocal, i) ^ g_over_k) ^ j,
                   vec_lookup(reciprocal, vec_lookup(reciprocal, j) ^ g_over_k) ^ i};
}

/* ShiftRows is folded into the four terms of MixColumns, so that no move waits for another. */
ES_INLINE block mixed_round(block b, block key) {
  const nibbles inverse = invert(b);
  const block single = LOOK_UP(once, inverse), doubled = LOOK_UP(twice, inverse);
  const block early = key ^ vec_lookup(single, VEC_PATTERN(SHIFTED_AND_TURNED, 2)) ^
                      vec_lookup(single, VEC_PATTERN(SHIFTED_AND_TURNED, 3));
  return early ^ (vec_lookup(doubled, VEC_PATTERN(SHIFTED_AND_TURNED, 0)) ^
                  vec_lookup(single ^ doubled, VEC_PATTERN(SHIFTED_AND_TURNED, 1)));
}

ES_INLINE block last_round(block b, block key) {
  const nibbles inverse = invert(b);
  return vec_lookup(LOOK_UP(once, inverse), VEC_PATTERN(SHIFTED_AND_TURNED, 0)) ^ key;
}
