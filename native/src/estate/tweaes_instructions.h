/* TweAES on the processor's AES instructions, with VECTORS independent vectors to hide their latency. */
#include "aes/instructions.h"
#include "tweaes.h"

typedef struct {
  vec round[11][VECTORS];
} round_keys;

ES_INLINE void expand_keys(round_keys *keys, vec v[VECTORS]) {
  ES_UNROLL for (int i = 0; i < VECTORS; i++) keys->round[0][i] = v[i];
  for (int r = 1; r <= 10; r++) {
    const vec constant = vec_fill(EVERY_COLUMN(round_constant(r)));
    /* With all four columns alike, ShiftRows does nothing, and a last round is SubWord. */
    ES_UNROLL for (int i = 0; i < VECTORS; i++) {
      keys->round[r][i] = v[i] = sum_columns(v[i]) ^ LAST_ROUND(turn_last_column(v[i]), (vec){0}, constant);
    }
  }
}

ES_INLINE vec key_at(const round_keys *keys, const vec *masks, int r, int i) {
  return masks != NULL && r % 2 == 0 && r > 0 ? keys->round[r][i] ^ masks[i] : keys->round[r][i];
}

ES_INLINE void run_rounds(vec v[VECTORS], const round_keys *keys, const vec *masks, int first, int last) {
  ES_UNROLL for (int r = first; r <= last; r++) {
    ES_UNROLL for (int i = 0; i < VECTORS; i++) {
      v[i] = ROUND(v[i], key_at(keys, masks, r - 1, i), key_at(keys, masks, r, i));
    }
  }
}

ES_INLINE void encrypt_vectors(vec v[VECTORS], const round_keys *keys, const vec *masks, bool six_rounds) {
  /* Or the compiler hoists the round keys out of the caller's loop, only to spill them. */
  __asm__ volatile("" : "+r"(keys));
  ES_UNROLL for (int i = 0; i < VECTORS; i++) v[i] = BEGIN(v[i], keys->round[0][i]);
  run_rounds(v, keys, masks, 1, 5);
  if (six_rounds) {
    ES_UNROLL for (int i = 0; i < VECTORS; i++) v[i] =
        LAST_MIXED_ROUND(v[i], keys->round[5][i], keys->round[10][i]);
    return;
  }
  run_rounds(v, keys, masks, 6, 9);
  ES_UNROLL for (int i = 0; i < VECTORS; i++) v[i] = LAST_ROUND(v[i], keys->round[9][i], keys->round[10][i]);
}
