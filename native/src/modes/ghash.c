/* GHASH in plain C and without tables. */
#include "ghash.h"

#include "block.h"

#ifdef ES_SMALL
/* A small processor may multiply in software, in a time that depends on the numbers. */
static uint64_t carryless32(uint32_t a, uint32_t b) {
  uint64_t sum = 0;
  for (int i = 0; i < 32; i++, b <<= 1) sum = sum << 1 ^ (a & (0 - (b >> 31)));
  return sum;
}
#else
/* Integer products of every fourth bit, whose carries stay in the gaps (Pornin's method). */
ES_INLINE uint64_t carryless32(uint32_t a, uint32_t b) {
  const uint64_t every_fourth = 0x1111111111111111;
  uint64_t sum = 0;
  ES_UNROLL for (int place = 0; place < 4; place++) {
    uint64_t terms = 0;
    ES_UNROLL for (int i = 0; i < 4; i++) {
      terms ^= (a & every_fourth << i) * (b & every_fourth << ((place - i) & 3));
    }
    sum |= terms & every_fourth << place;
  }
  return sum;
}
#endif

static block carryless64(uint64_t a, uint64_t b) {
  const uint64_t low = carryless32((uint32_t)a, (uint32_t)b);
  const uint64_t high = carryless32((uint32_t)(a >> 32), (uint32_t)(b >> 32));
  const uint64_t middle = carryless32((uint32_t)(a ^ a >> 32), (uint32_t)(b ^ b >> 32)) ^ low ^ high;
  return (block){low ^ middle << 32, high ^ middle >> 32};
}

enum { AT_ONCE = 1 };

ES_INLINE block reverse(block b) { return (block){__builtin_bswap64(b.high), __builtin_bswap64(b.low)}; }
ES_INLINE block swap_halves(block b) { return (block){b.high, b.low}; }
ES_INLINE block multiply_low(block a, block b) { return carryless64(a.low, b.low); }
ES_INLINE block multiply_high(block a, block b) { return carryless64(a.high, b.high); }
ES_INLINE block multiply_by_modulus(block a) {
  return (block){a.low << 63 ^ a.low << 62 ^ a.low << 57, a.low >> 1 ^ a.low >> 2 ^ a.low >> 7};
}

#include "ghash_field.h"

void es_ghash_portable(uint8_t hash[16], const uint8_t key[16], const uint8_t *ad, uint32_t ad_size,
                       const uint8_t *text, uint32_t text_size) {
  ghash(hash, key, ad, ad_size, text, text_size);
}
