/* Simpira v2 on one block (Gueron and Mouha, ASIACRYPT 2016) is twelve AES rounds with no key. simpira-em
 * keys it as Even and Mansour do: E(x) = k ^ P(x ^ k). */
#ifndef EDGESEAL_SIMPIRA_H
#define EDGESEAL_SIMPIRA_H

#include "aes/aes.h"
#include "modes/block_cipher.h"

enum { DOUBLE_ROUNDS = 6 };

typedef struct {
  uint8_t key[16];
} round_keys;

/* What double round c (from 1) adds between its two rounds. */
ES_INLINE block round_constant(unsigned c) {
  return (block){0x1100000001 ^ EVERY_COLUMN(c), 0x3100000021 ^ EVERY_COLUMN(c)};
}

/* P, in place. `state` is aligned to four bytes, for the microcontrollers' assembly. */
void es_simpira_permute(uint8_t state[16]);

#define DECLARE_SIMPIRA(path, title, needs, unused) \
  es_encrypt_block es_simpira_encrypt_##path;       \
  es_encrypt_stream es_simpira_ctr_##path;
ES_CRYPTO_PATHS(DECLARE_SIMPIRA, )
ES_SIMD_PATHS(DECLARE_SIMPIRA, )

#endif
