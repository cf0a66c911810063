/* TweGIFT on eight blocks as eight bit planes, in each block of a vector. Planes 0 to 3 are the
 * slices' even places, and planes 4 to 7 their odd ones: byte j holds place 2j or 2j + 1. */
#include "twegift.h"
#include "vector.h"

enum { VECTORS = 8, FEW = 1, ODD = 4 };

typedef struct {
  vec round[GIFT_ROUNDS][2][2]; /* for slices 1 and 2; even and odd */
} round_keys;

#if defined(ES_VECTOR_WASM)
ES_NOINLINE
#else
ES_INLINE
#endif
void transform(vec v[8]) { vec_transpose(v); }

ES_NOINLINE void expand_keys(round_keys *keys, vec planes[8]) {
  /* Gathers each key word's four bytes of each plane into two vectors. */
  typedef uint32_t columns __attribute__((vector_size(sizeof(vec))));
  columns words[4][2];
  for (int i = 0; i < 8; i++) {
    const columns plane = (columns)planes[i];
    for (int c = 0; c < 4 * VEC_BLOCKS; c++) words[c % 4][i / 4][c - c % 4 + i % 4] = plane[c];
  }
  for (int r = 0; r < GIFT_ROUNDS; r++) {
    ES_UNROLL for (int slice = 0; slice < 2; slice++) {
      const columns *word = words[(r + 2 * slice) % 4];
      ES_UNROLL for (int odd = 0; odd < 2; odd++) {
        const vec source = vec_table(es_twegift_key_sources[r][slice][odd]);
        const vec key =
            vec_lookup((vec)word[0], source) | vec_lookup((vec)word[1], source ^ 0x8080808080808080);
        keys->round[r][slice][odd] = slice == 0 ? ~key : key;
      }
    }
  }
}

/* The source of byte j when `amount` is added to the digit, in the phases that move only bytes. */
#define PHASE_1(j, amount) (((j)&8) | (((j)-2 * (amount)) & 7))
#define PHASE_3(j, amount) (((j)&12) | (((j) - (amount)) & 3))
#define PHASE_4(j, amount) (((j)-4 * (amount)) & 15)
#define NEIGHBOUR(j, distance) ((j) ^ (distance))

ES_INLINE void move_both(vec *slice, vec pattern) {
  slice[0] = vec_lookup(slice[0], pattern);
  slice[ODD] = vec_lookup(slice[ODD], pattern);
}

ES_INLINE void set_both(vec *slice, vec even, vec odd) { slice[0] = even, slice[ODD] = odd; }

ES_INLINE void permute(vec q[8], int phase) {
  if (phase == 0) {
    const vec neighbour = VEC_PATTERN(NEIGHBOUR, 1);
    set_both(&q[0], q[ODD], vec_lookup(q[0], neighbour));
    move_both(&q[1], neighbour);
    set_both(&q[2], vec_lookup(q[2 + ODD], neighbour), q[2]);
  } else if (phase == 1) {
    move_both(&q[0], VEC_PATTERN(PHASE_1, 3));
    move_both(&q[1], VEC_PATTERN(PHASE_1, 2));
    move_both(&q[2], VEC_PATTERN(PHASE_1, 1));
  } else if (phase == 2) {
    set_both(&q[0], vec_straddle(q[0], q[ODD]), vec_straddle(q[ODD], q[0]));
    set_both(&q[1], q[1 + ODD], q[1]);
    set_both(&q[2], vec_straddle(q[2 + ODD], q[2]), vec_straddle(q[2], q[2 + ODD]));
  } else if (phase == 3) {
    move_both(&q[0], VEC_PATTERN(PHASE_3, 1));
    move_both(&q[1], VEC_PATTERN(PHASE_3, 2));
    move_both(&q[2], VEC_PATTERN(PHASE_3, 3));
  } else {
    move_both(&q[0], VEC_PATTERN(PHASE_4, 1));
    move_both(&q[1], VEC_PATTERN(PHASE_4, 2));
    move_both(&q[2], VEC_PATTERN(PHASE_4, 3));
  }
}

ES_NOINLINE void encrypt_vectors(vec v[8], const round_keys *keys, const vec *masks, bool six_rounds) {
  (void)six_rounds;
  vec q[8];
  ES_UNROLL for (int i = 0; i < 8; i++) q[i] = i % ODD == 3 ? ~v[i] : v[i];
  for (int r = 0; r < GIFT_ROUNDS; r += GIFT_PHASES) {
    if (masks != NULL && r > 0) q[0] ^= masks[0], q[ODD] ^= masks[ODD];
    ES_UNROLL for (int phase = 0; phase < GIFT_PHASES; phase++) {
      GIFT_SBOX(vec, q);
      GIFT_SBOX(vec, q + ODD);
      permute(q, phase);
      ES_UNROLL for (int odd = 0; odd < 2; odd++) {
        q[1 + odd * ODD] ^= keys->round[r + phase][0][odd];
        q[2 + odd * ODD] ^= keys->round[r + phase][1][odd];
        q[3 + odd * ODD] ^= vec_table(es_twegift_constant_planes[r + phase][odd]);
      }
    }
  }
  ES_UNROLL for (int i = 0; i < 8; i++) v[i] = i % ODD == 3 ? ~q[i] : q[i];
}

#define TWEAK_TABLE es_twegift_masks
#define SINGLE es_twegift_single_portable
#include "lanes.h"

void ES_FOR_PATH(es_twegift)(const es_batch *batch) {
  run_lanes(batch, full_mode(batch), NARROW(es_twegift));
}
