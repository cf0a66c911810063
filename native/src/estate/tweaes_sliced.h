/* TweAES on eight blocks as eight bit planes, after Käsper and Schwabe (CHES 2009).
 * ShiftRows is put off to the end, as in Adomnicai and Peyrin's fixslicing: after round r, row i lies
 * r * i columns to the right of its place, and MixColumns and the keys follow it there. */
#include "aes/patterns.h"
#include "tweaes.h"

typedef vec plane;
#include "aes/sbox.h"

/* Round keys 1 to 10 include the S-box's constant, which MixColumns leaves as it is. */
typedef struct {
  vec round[11][8];
} round_keys;

#define BYTE_AT(column, row) (4 * ((column)&3) + ((row)&3))
#define LAGGING(j, r) BYTE_AT((j) / 4 - (r) * (j), j)
#define TURNED_LAGGING(j, r, rows) BYTE_AT((j) / 4 + (r) * (rows), (j) + (rows))
#define PATTERNS(r)                                                                                 \
  {                                                                                                 \
    {EACH_BYTE(LAGGING, r)}, {EACH_BYTE(TURNED_LAGGING, r, 1)}, { EACH_BYTE(TURNED_LAGGING, r, 2) } \
  }
enum { LAG, TURN_ONE, TURN_TWO };
static const uint8_t patterns[4][3][16] = {PATTERNS(0), PATTERNS(1), PATTERNS(2), PATTERNS(3)};

ES_NOINLINE void transform(vec v[8]) { vec_transpose(v); }

ES_NOINLINE void substitute(vec q[8]) { aes_sbox(q); }

ES_NOINLINE void expand_keys(round_keys *keys, vec v[8]) {
  memcpy(keys->round[0], v, sizeof keys->round[0]);
  for (int r = 1; r <= 10; r++) {
    vec *key = keys->round[r];
    for (int i = 0; i < 8; i++) key[i] = turn_last_column(v[i]);
    substitute(key);
    for (int i = 0; i < 8; i++) {
      const vec sbox_constant = vec_fill(-(uint64_t)(AES_SBOX_CONSTANT >> i & 1));
      key[i] ^= sum_columns(v[i]) ^ vec_fill(EVERY_COLUMN(0xff) * (round_constant(r) >> i & 1));
      v[i] = key[i] ^ sbox_constant;
      key[i] = vec_lookup(key[i], vec_table(patterns[r % 4][LAG]));
    }
  }
}

ES_NOINLINE void encrypt_vectors(vec v[8], const round_keys *keys, const vec *masks, bool six_rounds) {
  const int rounds = six_rounds ? 6 : 10;
  vec q[8];
  ES_UNROLL for (int i = 0; i < 8; i++) q[i] = v[i] ^ keys->round[0][i];
  for (int r = 1;; r++) {
    aes_sbox(q);
    if (r == 10) break;

    /* With s = a0 + a1, a mixed byte is 2s + a1 + (a2 + a3), and the last term is s turned by two. */
    const vec *key = keys->round[r == rounds ? 10 : r];
    const vec by_one = vec_table(patterns[r % 4][TURN_ONE]), by_two = vec_table(patterns[r % 4][TURN_TWO]);
    vec sums[8];
    ES_UNROLL for (int i = 0; i < 8; i++) {
      const vec next = vec_lookup(q[i], by_one);
      sums[i] = q[i] ^ next;
      q[i] = next ^ key[i] ^ vec_lookup(sums[i], by_two);
    }
    ES_UNROLL for (int i = 0; i < 8; i++) q[i] ^= sums[(i + 7) % 8];
    q[1] ^= sums[7], q[3] ^= sums[7], q[4] ^= sums[7];
    if (r == rounds) break;
    if (masks != NULL && r % 2 == 0) q[0] ^= vec_lookup(masks[0], vec_table(patterns[r % 4][LAG]));
  }
  if (!six_rounds) {
    ES_UNROLL for (int i = 0; i < 8; i++) q[i] ^= keys->round[10][i];
  }
  /* Rounds 6 and 10 have the same lag, which undoes itself. */
  const vec lag = vec_table(patterns[2][LAG]);
  ES_UNROLL for (int i = 0; i < 8; i++) v[i] = vec_lookup(q[i], lag);
}
