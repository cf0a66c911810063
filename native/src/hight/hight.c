#include "hight.h"

#include "modes/one_block.h"

static void expand(void *room, const uint8_t *key, size_t key_size) {
  (void)key_size;
  round_keys *keys = room;
  memcpy(keys->first, key + 12, STEPS);
  memcpy(keys->last, key, STEPS);
  unsigned delta = 0x5a;
  for (unsigned g = 0; g < 8; g++) {
    ES_UNROLL for (unsigned j = 0; j < 16; j++) {
      keys->round[4 * g + j / STEPS][j % STEPS] = (word)(key[(j & 8) | ((j - g) & 7)] + delta);
      delta = delta >> 1 | ((delta ^ delta >> 3) & 1) << 6;
    }
  }
}

void es_hight_encrypt(const void *keys, uint8_t *bytes) { encrypt_block(keys, bytes); }

static const es_block_kernel kernels[] = ES_BLOCK_KERNELS(es_hight);
const es_block_cipher es_hight = {8, 16, expand, kernels};

ES_BLOCK_SUITE(hight_eax, es_eax, es_hight, round_keys);
