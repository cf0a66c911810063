/* LEA (Hong et al., WISA 2013; ISO/IEC 29192-2). Words are little-endian. */
#include "modes/block_cipher.h"

typedef uint32_t word;
#include "words.h"

enum { WORDS = 4, MOST_ROUNDS = 32 };

typedef struct {
  word round[MOST_ROUNDS][6];
  int rounds;
} round_keys;

ES_DECLARE_BLOCK_KERNELS(es_lea)

ES_INLINE void run_round(lanes x[WORDS], const word k[6]) {
  const lanes first = x[0];
  x[0] = rotate_left((x[0] ^ k[0]) + (x[1] ^ k[1]), 9);
  x[1] = rotate_right((x[1] ^ k[2]) + (x[2] ^ k[3]), 5);
  x[2] = rotate_right((x[2] ^ k[4]) + (x[3] ^ k[5]), 3);
  x[3] = first;
}

ES_INLINE void run_rounds(lanes x[][WORDS], size_t groups, const round_keys *keys, int first) {
  for (int r = first; r < keys->rounds; r += 2) {
    ES_UNROLL for (int i = 0; i < 2; i++) {
      ES_UNROLL for (size_t g = 0; g < groups; g++) run_round(x[g], keys->round[r + i]);
    }
  }
}
