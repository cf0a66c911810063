#include <stdint.h>

typedef uint32_t word;
#include "cham.h"

#include "modes/one_block.h"

void es_cham128_encrypt(const void *keys, uint8_t *bytes) { encrypt_block(keys, bytes); }

static const es_block_kernel kernels[] = ES_BLOCK_KERNELS(es_cham128);
const es_block_cipher es_cham_128_128 = {16, 16, expand, kernels};
const es_block_cipher es_cham_128_256 = {16, 32, expand, kernels};

ES_BLOCK_SUITE(cham_128_128_eax, es_eax, es_cham_128_128, round_keys);
ES_BLOCK_SUITE(cham_128_256_eax, es_eax, es_cham_128_256, round_keys);
