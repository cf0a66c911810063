/* The byte moves of AES, for vec_lookup. */
#include "aes.h"
#include "vector.h"

/* The source of byte j when each column turns up by `rows`; and the same after ShiftRows. */
#define TURNED(j, rows) (((j)&12) | (((j) + (rows)) & 3))
#define SHIFTED_AND_TURNED(j, rows) (5 * TURNED(j, rows) & 15)

#define LAST_COLUMN_TURNED(j, rows) TURNED((j) | 12, rows)
#define BYTES_LATER(j, bytes) ((j) < (bytes) ? 0x80 : (j) - (bytes))

/* The key schedule's RotWord, into every column. */
ES_INLINE vec turn_last_column(vec key) { return vec_lookup(key, VEC_PATTERN(LAST_COLUMN_TURNED, 1)); }

/* XORs onto each column all those before it. */
ES_INLINE vec sum_columns(vec key) {
  key ^= vec_lookup(key, VEC_PATTERN(BYTES_LATER, 4));
  return key ^ vec_lookup(key, VEC_PATTERN(BYTES_LATER, 8));
}
