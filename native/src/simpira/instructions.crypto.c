/* Simpira on the processor's AES instructions. */
#define VEC_BLOCKS 1
#include "aes/instructions.h"
#include "simpira.h"

ES_INLINE void encrypt_blocks(block *b, size_t count, block key) {
  const block none = {0, 0};
  ES_UNROLL for (size_t i = 0; i < count; i++) b[i] = BEGIN(b[i], key);
  ES_UNROLL for (unsigned c = 1; c <= DOUBLE_ROUNDS; c++) {
    ES_UNROLL for (size_t i = 0; i < count; i++) b[i] = ROUND(b[i], c == 1 ? key : none, round_constant(c));
    ES_UNROLL for (size_t i = 0; i < count; i++) {
      b[i] =
          c < DOUBLE_ROUNDS ? ROUND(b[i], round_constant(c), none) : LAST_ROUND(b[i], round_constant(c), key);
    }
  }
}

#include "kernels.h"
