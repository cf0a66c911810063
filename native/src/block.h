/* A 16-byte block as two little-endian halves, and the short blocks that end a string. */
#ifndef EDGESEAL_BLOCK_H
#define EDGESEAL_BLOCK_H

#include "bytes.h"

#ifdef ES_PATH
typedef uint64_t block __attribute__((vector_size(16)));

ES_INLINE uint64_t block_low(block b) { return b[0]; }
ES_INLINE uint64_t block_high(block b) { return b[1]; }
ES_INLINE block block_xor(block a, block b) { return a ^ b; }
ES_INLINE block block_load(const uint8_t *from) {
  block b;
  memcpy(&b, from, sizeof b);
  return b;
}
ES_INLINE void block_store(uint8_t *to, block b) { memcpy(to, &b, sizeof b); }
#else
typedef struct {
  uint64_t low, high;
} block;

ES_INLINE uint64_t block_low(block b) { return b.low; }
ES_INLINE uint64_t block_high(block b) { return b.high; }
ES_INLINE block block_xor(block a, block b) { return (block){a.low ^ b.low, a.high ^ b.high}; }
ES_INLINE block block_load(const uint8_t *from) { return (block){load64(from), load64(from + 8)}; }
ES_INLINE void block_store(uint8_t *to, block b) {
  store64(to, b.low);
  store64(to + 8, b.high);
}
#endif

/* Zero if and only if the blocks are equal. */
ES_INLINE uint64_t block_difference(block a, block b) {
  const block difference = block_xor(a, b);
  return block_low(difference) | block_high(difference);
}

/* Both take a `size` from 1 to 16, and touch no byte beyond it. Loading fills up with zeros. */
#ifdef __AVX512BW__
#include <immintrin.h>

ES_INLINE block block_load_part(const uint8_t *from, size_t size) {
  return (block)_mm_maskz_loadu_epi8((__mmask16)((1U << size) - 1), from);
}

ES_INLINE void block_store_part(uint8_t *to, block b, size_t size) {
  _mm_mask_storeu_epi8(to, (__mmask16)((1U << size) - 1), (__m128i)b);
}
#else
/* Two accesses that overlap cover every size between one width and the next. */
static inline block block_load_part(const uint8_t *from, size_t size) {
  if (size == 16) return block_load(from);
  if (size > 8) return (block){load64(from), load64(from + size - 8) >> 8 * (16 - size)};
  if (size >= 4) return (block){load32(from) | (uint64_t)load32(from + size - 4) << 8 * (size - 4), 0};
  return (block){
      from[0] | (uint64_t)from[size / 2] << 8 * (size / 2) | (uint64_t)from[size - 1] << 8 * (size - 1), 0};
}

static inline void block_store_part(uint8_t *to, block b, size_t size) {
  const uint64_t low = block_low(b);
  if (size == 16) {
    block_store(to, b);
  } else if (size > 8) {
    store64(to + size - 8, block_high(b) << 8 * (16 - size));
    store64(to, low);
  } else if (size >= 4) {
    store32(to + size - 4, (uint32_t)(low >> 8 * (size - 4)));
    store32(to, (uint32_t)low);
  } else {
    to[size - 1] = (uint8_t)(low >> 8 * (size - 1));
    to[size / 2] = (uint8_t)(low >> 8 * (size / 2));
    to[0] = (uint8_t)low;
  }
}
#endif

/* F(0, ...), F(1, ...) and so on: a value for each byte of a block. */
#define EACH_BYTE(F, ...)                                                                                 \
  F(0, __VA_ARGS__), F(1, __VA_ARGS__), F(2, __VA_ARGS__), F(3, __VA_ARGS__), F(4, __VA_ARGS__),          \
      F(5, __VA_ARGS__), F(6, __VA_ARGS__), F(7, __VA_ARGS__), F(8, __VA_ARGS__), F(9, __VA_ARGS__),      \
      F(10, __VA_ARGS__), F(11, __VA_ARGS__), F(12, __VA_ARGS__), F(13, __VA_ARGS__), F(14, __VA_ARGS__), \
      F(15, __VA_ARGS__)

#endif
