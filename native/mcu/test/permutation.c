/* Simpira's permutation of zeros, then of its own result many times over, and what each costs. */
#include "board.h"

void es_simpira_permute(uint8_t state[16]);

enum { COUNTED = 8, IN_ALL = 40 };

void run(void) {
  static _Alignas(4) uint8_t state[16];
  start_count();
  stop_count();
  for (unsigned done = 1; done <= IN_ALL; done++) {
    if (done <= COUNTED) {
      start_count();
      es_simpira_permute(state);
      stop_count();
    } else {
      es_simpira_permute(state);
    }
    if (done > 1 && done < IN_ALL) continue;
    for (size_t i = 0; i < sizeof state; i++) report("byte", state[i]);
  }
}
