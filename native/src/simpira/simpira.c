#include "simpira.h"

static void expand(void *room, const uint8_t *key, size_t key_size) {
  (void)key_size;
  round_keys *keys = room;
  memcpy(keys->key, key, sizeof keys->key);
}

static void encrypt(const void *room, uint8_t *bytes) {
  const round_keys *keys = room;
  _Alignas(8) uint8_t state[16];
  block_store(state, block_xor(block_load(bytes), block_load(keys->key)));
  es_simpira_permute(state);
  block_store(bytes, block_xor(block_load(state), block_load(keys->key)));
}

#define LIST_KERNEL(path, title, needs, unused) {needs, es_simpira_encrypt_##path, es_simpira_ctr_##path},
static const es_block_kernel kernels[] = {ES_CRYPTO_PATHS(LIST_KERNEL, )
                                              ES_SIMD_PATHS(LIST_KERNEL, ){0, encrypt, NULL}};
const es_block_cipher es_simpira_em = {16, 16, expand, kernels};

ES_BLOCK_SUITE(simpira_em_eax, es_eax, es_simpira_em, round_keys);
