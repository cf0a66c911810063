/* GHASH on the processor's carry-less multiplier. */
#define VEC_BLOCKS 1
#include "ghash.h"

#include "vector.h"

enum { AT_ONCE = 8 };

#ifdef ES_VECTOR_X86
ES_INLINE block multiply_low(block a, block b) {
  return (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x00);
}
ES_INLINE block multiply_high(block a, block b) {
  return (block)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x11);
}
#else
ES_INLINE block multiply_low(block a, block b) {
  return (block)vreinterpretq_u64_p128(vmull_p64(a[0], b[0]));
}
ES_INLINE block multiply_high(block a, block b) {
  return (block)vreinterpretq_u64_p128(vmull_high_p64((poly64x2_t)a, (poly64x2_t)b));
}
#endif

#define MIRRORED(j, last) ((last) - (j))

ES_INLINE block reverse(block b) { return vec_lookup(b, VEC_PATTERN(MIRRORED, 15)); }
ES_INLINE block swap_halves(block b) { return vec_straddle(b, b); }
ES_INLINE block multiply_by_modulus(block a) { return multiply_low(a, vec_fill(MODULUS)); }

#include "ghash_field.h"

void ES_FOR_PATH(es_ghash)(uint8_t hash[16], const uint8_t key[16], const uint8_t *ad, uint32_t ad_size,
                           const uint8_t *text, uint32_t text_size) {
  ghash(hash, key, ad, ad_size, text, text_size);
}
