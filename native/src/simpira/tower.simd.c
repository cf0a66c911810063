/* Simpira where there are vectors but no AES instructions. */
#define VEC_BLOCKS 1
#include "aes/tower.h"
#include "simpira.h"

/* The loops over blocks stay rolled: a round is long, and the processor overlaps them by itself. */
ES_INLINE void encrypt_blocks(block *b, size_t count, block key) {
  const block sbox_constant = enter(vec_fill(EVERY_BYTE(AES_SBOX_CONSTANT)));
  for (size_t i = 0; i < count; i++) b[i] = enter(b[i] ^ key);
  for (unsigned r = 1; r < 2 * DOUBLE_ROUNDS; r++) {
    const block added = r % 2 ? enter(round_constant(r / 2 + 1)) ^ sbox_constant : sbox_constant;
    for (size_t i = 0; i < count; i++) b[i] = mixed_round(b[i], added);
  }
  for (size_t i = 0; i < count; i++) b[i] = leave(last_round(b[i], sbox_constant)) ^ key;
}

#include "kernels.h"
