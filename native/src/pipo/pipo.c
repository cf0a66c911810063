#include "pipo.h"

#include "modes/one_block.h"

static void expand(void *room, const uint8_t *key, size_t key_size) {
  round_keys *keys = room;
  keys->rounds = key_size == 16 ? 13 : 17;
  for (size_t i = 0; i < KEY_PERIOD; i++) memcpy(keys->round[i], key + (i * WORDS & (key_size - 1)), WORDS);
}

void es_pipo_encrypt(const void *keys, uint8_t *bytes) { encrypt_block(keys, bytes); }

static const es_block_kernel kernels[] = ES_BLOCK_KERNELS(es_pipo);
const es_block_cipher es_pipo_64_128 = {8, 16, expand, kernels};
const es_block_cipher es_pipo_64_256 = {8, 32, expand, kernels};

ES_BLOCK_SUITE(pipo_64_128_eax, es_eax, es_pipo_64_128, round_keys);
ES_BLOCK_SUITE(pipo_64_256_eax, es_eax, es_pipo_64_256, round_keys);
