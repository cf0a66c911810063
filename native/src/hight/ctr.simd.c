/* The counting byte spreads by one byte a round, so 16 of the first 32 steps take no term from it. Four
 * of those change the counting byte itself: their terms are kept, after the seven other bytes. */
#include "hight.h"

#define PRECOMPUTED_ROUNDS 8
enum { COUNTING = WORDS - 1, FIXED = COUNTING + 4 };

ES_INLINE bool has_fixed_term(int r, int step) { return target_of(r, step) >= r; }

ES_INLINE void precompute(lanes fixed[FIXED], lanes x[WORDS], const round_keys *keys) {
  whiten(x, keys->first);
  ES_UNROLL for (int r = 0; r < PRECOMPUTED_ROUNDS; r++) {
    ES_UNROLL for (int step = 0; step < STEPS; step++) {
      if (target_of(r, step) == COUNTING) {
        fixed[COUNTING + r / 2] = term(x, keys->round[r], r, step);
      } else if (has_fixed_term(r, step)) {
        apply(x, term(x, keys->round[r], r, step), r, step);
      }
    }
  }
  ES_UNROLL for (int i = 0; i < COUNTING; i++) fixed[i] = x[i];
}

ES_INLINE void resume(lanes x[WORDS], const lanes fixed[FIXED], const round_keys *keys) {
  ES_UNROLL for (int i = 0; i < COUNTING; i++) x[i] = fixed[i];
  ES_UNROLL for (int r = 0; r < PRECOMPUTED_ROUNDS; r++) {
    ES_UNROLL for (int step = 0; step < STEPS; step++) {
      if (target_of(r, step) == COUNTING) {
        apply(x, fixed[COUNTING + r / 2], r, step);
      } else if (!has_fixed_term(r, step)) {
        apply(x, term(x, keys->round[r], r, step), r, step);
      }
    }
  }
}

#include "modes/ctr_lanes.h"

void ES_FOR_PATH(es_hight_ctr)(const void *keys, es_stream *stream) { run_ctr(keys, stream); }
