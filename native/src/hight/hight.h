/* HIGHT (Hong et al., CHES 2006; ISO/IEC 18033-3), in the byte order of KISA's code. The bytes stay
 * where they are: the four steps of a round move one place back instead. */
#include "modes/block_cipher.h"

typedef uint8_t word;
#include "words.h"

enum { WORDS = 8, ROUNDS = 32, STEPS = 4 };

typedef struct {
  word round[ROUNDS][STEPS];
  word first[STEPS], last[STEPS];
} round_keys;

ES_DECLARE_BLOCK_KERNELS(es_hight)

/* A step is odd or even. Each has its own linear function: the XOR of three rotations. */
#ifdef ES_PATH
#define ROTATED(n, by) (((n) << (by) | (n) >> (8 - (by))) & 0xff)
#define F0(j, shift) (ROTATED((j) << (shift), 1) ^ ROTATED((j) << (shift), 2) ^ ROTATED((j) << (shift), 7))
#define F1(j, shift) (ROTATED((j) << (shift), 3) ^ ROTATED((j) << (shift), 4) ^ ROTATED((j) << (shift), 6))

ES_INLINE lanes diffuse(lanes x, int step) {
  const vec low = (vec)(x & 15), high = (vec)((lanes)((vec)x >> 4) & 15);
  return (lanes)(step % 2 ? vec_lookup(VEC_PATTERN(F0, 0), low) ^ vec_lookup(VEC_PATTERN(F0, 4), high)
                          : vec_lookup(VEC_PATTERN(F1, 0), low) ^ vec_lookup(VEC_PATTERN(F1, 4), high));
}
#else
ES_INLINE lanes diffuse(lanes x, int step) {
  return step % 2 ? rotate_left(x, 1) ^ rotate_left(x, 2) ^ rotate_left(x, 7)
                  : rotate_left(x, 3) ^ rotate_left(x, 4) ^ rotate_left(x, 6);
}
#endif

/* The byte that a step changes, by a term made from the byte before it. */
ES_INLINE int target_of(int r, int step) { return (2 * step + 1 - r) & 7; }

ES_INLINE lanes term(const lanes x[WORDS], const word key[STEPS], int r, int step) {
  const lanes diffused = diffuse(x[(target_of(r, step) + 7) % 8], step);
  return (lanes)(step % 2 ? diffused + key[step] : diffused ^ key[step]);
}

ES_INLINE void apply(lanes x[WORDS], lanes value, int r, int step) {
  lanes *target = &x[target_of(r, step)];
  *target = (lanes)(step % 2 ? *target ^ value : *target + value);
}

ES_INLINE void whiten(lanes x[WORDS], const word key[STEPS]) {
  x[0] += key[0], x[2] ^= key[1], x[4] += key[2], x[6] ^= key[3];
}

ES_INLINE void run_rounds(lanes x[][WORDS], size_t groups, const round_keys *keys, int first) {
  if (first == 0) {
    ES_UNROLL for (size_t g = 0; g < groups; g++) whiten(x[g], keys->first);
  }
  for (; first < ROUNDS; first += 8) {
    ES_UNROLL for (int r = 0; r < 8; r++) {
      ES_UNROLL for (int step = 0; step < STEPS; step++) {
        ES_UNROLL for (size_t g = 0; g < groups; g++)
            apply(x[g], term(x[g], keys->round[first + r], r, step), r, step);
      }
    }
  }
  /* The last round moves no bytes. */
  ES_UNROLL for (size_t g = 0; g < groups; g++) {
    const lanes moved = x[g][0];
    ES_UNROLL for (int i = 0; i < 7; i++) x[g][i] = x[g][i + 1];
    x[g][7] = moved;
    whiten(x[g], keys->last);
  }
}
