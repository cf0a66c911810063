/* Alone in its file, so that a build can link assembly in its place. */
#include "aes/portable.h"
#include "simpira.h"

void es_simpira_permute(uint8_t state[16]) {
  const block sbox_constant = {EVERY_BYTE(AES_SBOX_CONSTANT), EVERY_BYTE(AES_SBOX_CONSTANT)};
  block b = block_load(state);
  for (unsigned r = 1; r <= 2 * DOUBLE_ROUNDS; r++) {
    b = block_xor(shift_rows(substitute(b)), sbox_constant);
    if (r < 2 * DOUBLE_ROUNDS) b = (block){mix_columns(b.low), mix_columns(b.high)};
    if (r % 2 == 1) b = block_xor(b, round_constant(r / 2 + 1));
  }
  block_store(state, b);
}
