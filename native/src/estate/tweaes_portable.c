/* TweAES in plain C and without tables. */
#include "aes/portable.h"
#include "tweaes.h"

/* Round keys 1 to 10 include the S-box's constant, which MixColumns leaves as it is. */
typedef struct {
  block round[11];
} round_keys;

ES_INLINE block enter(block b) { return b; }
ES_INLINE block leave(block b) { return b; }

static void expand_key(round_keys *keys, block key) {
  const block sbox_constant = {EVERY_BYTE(AES_SBOX_CONSTANT), EVERY_BYTE(AES_SBOX_CONSTANT)};
  keys->round[0] = key;
  for (int r = 1; r <= 10; r++) {
    key.low ^= turn_columns(substitute(key).high ^ sbox_constant.high, 1) >> 32 ^ round_constant(r);
    key.low ^= key.low << 32;
    key.high ^= key.low >> 32;
    key.high ^= key.high << 32;
    keys->round[r] = block_xor(key, sbox_constant);
  }
}

ES_NOINLINE block encrypt(const round_keys *keys, block b, unsigned tweak) {
  const int rounds = tweak == TWEAK_SIX_ROUNDS ? 6 : 10;
  b = block_xor(b, keys->round[0]);
  for (int r = 1;; r++) {
    b = shift_rows(substitute(b));
    if (r < 10) b = (block){mix_columns(b.low), mix_columns(b.high)};
    if (r == rounds) return block_xor(b, keys->round[10]);
    b = block_xor(b, keys->round[r]);
    if (r % 2 == 0) b.low ^= load64(es_tweaes_masks[tweak]);
  }
}

#include "single.h"

void es_tweaes_single_portable(es_job *job, estate_mode mode) { run_single(job, mode); }
