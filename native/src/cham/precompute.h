/* The counting word does not reach rounds 0, 1 and 4, and reaches only one term of rounds 2, 3 and 5. */
#include "cham.h"

#define PRECOMPUTED_ROUNDS 8
enum { FIXED = 4 };

ES_INLINE void precompute(lanes fixed[FIXED], lanes x[WORDS], const round_keys *keys) {
  run_round(x, each_lane(0), keys->round[0], 0);
  run_round(x, each_lane(1), keys->round[1], 1);
  fixed[2] = x[2] ^ 2;
  fixed[3] = keyed_term(x, keys->round[3], 3);
  run_round(x, each_lane(4), keys->round[4], 4);
  fixed[0] = x[0];
  fixed[1] = x[1] ^ 5;
}

ES_INLINE void resume(lanes x[WORDS], const lanes fixed[FIXED], const round_keys *keys) {
  x[2] = mix(fixed[2], keyed_term(x, keys->round[2], 2), 2);
  x[3] = mix(x[3] ^ 3, fixed[3], 3);
  x[0] = fixed[0];
  x[1] = mix(fixed[1], keyed_term(x, keys->round[5], 5), 5);
  run_round(x, each_lane(6), keys->round[6], 6);
  run_round(x, each_lane(7), keys->round[7], 7);
}
