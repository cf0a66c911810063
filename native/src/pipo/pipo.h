/* PIPO (Kim et al., ICISC 2020). A block's bytes are its rows, and the S-box is a circuit across them,
 * so a vector that holds the same row of many blocks is a bit slice of them all. */
#include "modes/block_cipher.h"

typedef uint8_t word;
#include "words.h"

enum { WORDS = 8, KEY_PERIOD = 4 };

typedef struct {
  word round[KEY_PERIOD][WORDS];
  int rounds;
} round_keys;

ES_DECLARE_BLOCK_KERNELS(es_pipo)

ES_INLINE void substitute_and_rotate(lanes x[WORDS]) {
  const lanes a = x[5] ^ (x[6] & x[7]), b = x[4] ^ (x[3] & a), c = x[7] ^ b, d = x[6] ^ x[3], e = a ^ c;
  const lanes f = x[2] ^ (x[0] & x[1]), g = x[0] ^ (x[1] | f), h = x[1] ^ (f | g), n = (lanes)~f;
  const lanes y0 = c ^ h, y5 = b ^ (d & e) ^ g, y6 = x[3] ^ (a | b) ^ n;
  const lanes m = d ^ (e & y0), u = y0 ^ m, v = y6 ^ e, y3 = m ^ (y5 | y6);
  x[0] = y0;
  x[1] = rotate_left(g ^ v, 7);
  x[2] = rotate_left(n ^ u, 4);
  x[3] = rotate_left(y3, 3);
  x[4] = rotate_left(e ^ (y3 | y5), 6);
  x[5] = rotate_left(y5, 5);
  x[6] = rotate_left(y6, 1);
  x[7] = rotate_left(h ^ y5 ^ (u & v), 2);
}

ES_INLINE void run_rounds(lanes x[][WORDS], size_t groups, const round_keys *keys, int first) {
  for (int r = first;; r++) {
    const word *key = keys->round[r & (KEY_PERIOD - 1)];
    ES_UNROLL for (size_t g = 0; g < groups; g++) {
      ES_UNROLL for (int i = 0; i < WORDS; i++) x[g][i] ^= (word)(i == 0 ? key[i] ^ r : key[i]);
    }
    if (r == keys->rounds) return;
    ES_UNROLL for (size_t g = 0; g < groups; g++) substitute_and_rotate(x[g]);
  }
}
