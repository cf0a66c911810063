#include <stdint.h>

typedef uint16_t word;
#include "cham.h"

#include "modes/one_block.h"

void es_cham64_encrypt(const void *keys, uint8_t *bytes) { encrypt_block(keys, bytes); }

static const es_block_kernel kernels[] = ES_BLOCK_KERNELS(es_cham64);
const es_block_cipher es_cham_64_128 = {8, 16, expand, kernels};

ES_BLOCK_SUITE(cham_64_128_eax, es_eax, es_cham_64_128, round_keys);
