#include "block_cipher.h"

static void double_block(uint8_t *to, const uint8_t *from, size_t size) {
  const uint8_t overflow = (uint8_t)(0U - (from[0] >> 7));
  for (size_t i = 0; i + 1 < size; i++) to[i] = (uint8_t)(from[i] << 1 | from[i + 1] >> 7);
  to[size - 1] = (uint8_t)(from[size - 1] << 1 ^ (overflow & (size == 8 ? 0x1b : 0x87)));
}

void es_derive_cmac_keys(es_cmac_keys *keys, const uint8_t *encrypted_zeros, size_t block_size) {
  double_block(keys->whole, encrypted_zeros, block_size);
  double_block(keys->padded, keys->whole, block_size);
}

void es_cmac(const es_keyed *cipher, const es_cmac_keys *keys, uint8_t *state, const uint8_t *string,
             uint32_t size) {
  const uint8_t block_size = cipher->block_size;
  for (; size > block_size; string += block_size, size -= block_size) {
    es_xor_block(state, string, block_size);
    cipher->kernel->encrypt(cipher->keys, state);
  }
  if (size == block_size) {
    es_xor_block(state, string, block_size);
  } else {
    uint8_t last[ES_MAX_BLOCK_SIZE] = {0};
    if (size > 0) memcpy(last, string, (size_t)size);
    last[size] = 0x80;
    es_xor_block(state, last, block_size);
  }
  es_xor_block(state, size == block_size ? keys->whole : keys->padded, block_size);
  cipher->kernel->encrypt(cipher->keys, state);
}
