/* CHAM with the round counts of its revision (Roh et al., ICISC 2019). Words are little-endian.
 * The includer defines `word`: 16 bits for the 64-bit block, and 32 for the 128-bit one. */
#include "modes/block_cipher.h"
#include "words.h"

enum { WORDS = 4, KEY_PERIOD = 16 };

typedef struct {
  word round[KEY_PERIOD];
  int rounds;
} round_keys;

ES_DECLARE_BLOCK_KERNELS(es_cham64)
ES_DECLARE_BLOCK_KERNELS(es_cham128)

/* Round r replaces word r % 4 in place. `i` is r % 8, and a constant. */
ES_INLINE lanes keyed_term(const lanes x[WORDS], word key, int i) {
  return rotate_left(x[(i + 1) % 4], i % 2 ? 8 : 1) ^ key;
}

ES_INLINE lanes mix(lanes numbered, lanes keyed, int i) {
  return rotate_left((lanes)(numbered + keyed), i % 2 ? 1 : 8);
}

ES_INLINE void run_round(lanes x[WORDS], lanes number, word key, int i) {
  x[i % 4] = mix(x[i % 4] ^ number, keyed_term(x, key, i), i);
}

ES_INLINE lanes each_lane(int number) { return (lanes)((lanes){0} + (word)number); }

ES_INLINE void run_rounds(lanes x[][WORDS], size_t groups, const round_keys *keys, int first) {
  lanes number = each_lane(first);
  for (int r = first; r < keys->rounds; r += 8) {
    const word *key = &keys->round[r & (KEY_PERIOD - 1)];
    ES_UNROLL for (int i = 0; i < 8; i++, number += 1) {
      ES_UNROLL for (size_t g = 0; g < groups; g++) run_round(x[g], number, key[i], i);
    }
  }
}

#ifndef ES_PATH
static void expand(void *room, const uint8_t *key, size_t key_size) {
  round_keys *keys = room;
  const size_t words = key_size / sizeof(word);
  keys->rounds = WORD_BITS == 16 ? 88 : key_size == 16 ? 112 : 120;
  for (size_t i = 0; i < words; i++) {
    const word k = load_word(key + i * sizeof(word)), both = k ^ rotate_left(k, 1);
    keys->round[i] = both ^ rotate_left(k, 8);
    keys->round[(i + words) ^ 1] = both ^ rotate_left(k, 11);
  }
  for (size_t i = 2 * words; i < KEY_PERIOD; i++) keys->round[i] = keys->round[i - 2 * words];
}
#endif
