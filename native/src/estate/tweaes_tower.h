/* TweAES on one block, where there are vectors but no AES instructions. */
#include "aes/tower.h"
#include "tweaes.h"

/* Round keys 1 to 10 include the S-box's constant, which MixColumns leaves as it is. */
typedef struct {
  block round[11];
} round_keys;

ES_INLINE void expand_key(round_keys *keys, block key) {
  const block sbox_constant = enter(vec_fill(EVERY_BYTE(AES_SBOX_CONSTANT)));
  keys->round[0] = key = enter(key);
  for (int r = 1; r <= 10; r++) {
    const nibbles inverse = invert(turn_last_column(key));
    const block rest = sum_columns(key) ^ enter(vec_fill(EVERY_COLUMN(round_constant(r))));
    keys->round[r] = LOOK_UP(once, inverse) ^ rest;
    key = keys->round[r] ^ sbox_constant;
  }
}

/* `stream` is NULL for one block. */
ES_INLINE block run_rounds(const round_keys *keys, block b, unsigned tweak, block *stream) {
  const block mask = enter(block_load(es_tweaes_masks[tweak]));
  const bool six_rounds = tweak == TWEAK_SIX_ROUNDS;
  block due = {0}, other = stream != NULL ? *stream ^ keys->round[0] : due;
  b ^= keys->round[0];
  for (int r = 1; r <= (six_rounds && stream == NULL ? 6 : 9); r++, due ^= mask) {
    if (stream != NULL) other = mixed_round(other, keys->round[r]);
    if (r <= 6 || !six_rounds)
      b = mixed_round(b, r == 6 && six_rounds ? keys->round[10] : keys->round[r] ^ due);
  }
  if (stream != NULL) *stream = last_round(other, keys->round[10]);
  return six_rounds ? b : last_round(b, keys->round[10]);
}

ES_NOINLINE block encrypt(const round_keys *keys, block b, unsigned tweak) {
  return run_rounds(keys, b, tweak, NULL);
}

#define HAS_ENCRYPT_PAIR
ES_NOINLINE block encrypt_pair(const round_keys *keys, block b, unsigned tweak, block *stream) {
  block other = *stream;
  b = run_rounds(keys, b, tweak, &other);
  *stream = other;
  return b;
}
