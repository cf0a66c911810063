#include "lea.h"

#include "modes/one_block.h"

static const word deltas[8] = {0xc3efe9db, 0x44626b02, 0x79e27c8a, 0x78df30ec,
                               0x715ea49e, 0xc785da0a, 0xe04ef22a, 0xe5c40957};
static const uint8_t rotations[6] = {1, 3, 6, 11, 13, 17};

/* `size` is the key's in words, and a constant. */
ES_INLINE void expand_words(round_keys *keys, const uint8_t *key, size_t size) {
  word t[8];
  ES_UNROLL for (size_t i = 0; i < size; i++) t[i] = load_word(key + 4 * i);
  const size_t rounds = 16 + 2 * size, updated = size < 6 ? size : 6;
  keys->rounds = (int)rounds;
  for (size_t first = 0; first < rounds; first += 4) {
    ES_UNROLL for (size_t i = 0; i < 4; i++) {
      const size_t r = first + i;
      word *k = keys->round[r], delta = deltas[r % size];
      delta = delta << r | delta >> ((32 - r) % 32);
      ES_UNROLL for (size_t j = 0; j < updated; j++, delta = rotate_left(delta, 1)) {
        word *changed = &t[size == 8 ? (6 * i + j) % 8 : j];
        k[j] = *changed = rotate_left(*changed + delta, rotations[j]);
      }
      if (size == 4) k[3] = k[5] = t[1], k[4] = t[3];
    }
  }
}

static void expand(void *keys, const uint8_t *key, size_t key_size) {
  if (key_size == 16) expand_words(keys, key, 4);
  if (key_size == 24) expand_words(keys, key, 6);
  if (key_size == 32) expand_words(keys, key, 8);
}

void es_lea_encrypt(const void *keys, uint8_t *bytes) { encrypt_block(keys, bytes); }

static const es_block_kernel kernels[] = ES_BLOCK_KERNELS(es_lea);
const es_block_cipher es_lea_128 = {16, 16, expand, kernels};
const es_block_cipher es_lea_192 = {16, 24, expand, kernels};
const es_block_cipher es_lea_256 = {16, 32, expand, kernels};

ES_BLOCK_SUITE(lea_128_gcm, es_gcm, es_lea_128, round_keys);
ES_BLOCK_SUITE(lea_192_gcm, es_gcm, es_lea_192, round_keys);
ES_BLOCK_SUITE(lea_256_gcm, es_gcm, es_lea_256, round_keys);
