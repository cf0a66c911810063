/* The counting word reaches only three of the six words that rounds 0 and 1 work out. */
#include "lea.h"

#define PRECOMPUTED_ROUNDS 2
enum { FIXED = 5 };

ES_INLINE void precompute(lanes fixed[FIXED], lanes x[WORDS], const round_keys *keys) {
  fixed[0] = x[2] ^ keys->round[0][4];
  run_round(x, keys->round[0]);
  fixed[1] = x[1] ^ keys->round[1][2];
  fixed[2] = x[3] ^ keys->round[1][5];
  run_round(x, keys->round[1]);
  fixed[3] = x[0];
  fixed[4] = x[3];
}

ES_INLINE void resume(lanes x[WORDS], const lanes fixed[FIXED], const round_keys *keys) {
  const lanes third = rotate_right(fixed[0] + (x[3] ^ keys->round[0][5]), 3);
  x[0] = fixed[3];
  x[1] = rotate_right(fixed[1] + (third ^ keys->round[1][3]), 5);
  x[2] = rotate_right((third ^ keys->round[1][4]) + fixed[2], 3);
  x[3] = fixed[4];
}

#include "modes/ctr_lanes.h"

void ES_FOR_PATH(es_lea_ctr)(const void *keys, es_stream *stream) { run_ctr(keys, stream); }
