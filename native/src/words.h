/* Lets a cipher's rounds be written once. The includer defines `word`. `lanes` is then one word in a
 * portable source, and in a vector source the same word of many blocks. */
#ifndef EDGESEAL_WORDS_H
#define EDGESEAL_WORDS_H

#include "bytes.h"

enum { WORD_BITS = 8 * sizeof(word) };

#ifdef ES_PATH
#include "vector.h"

typedef word lanes __attribute__((vector_size(sizeof(vec))));
enum { LANES = sizeof(vec) / sizeof(word) };

#define BYTE_BELOW(j, size) ((j) / (size) * (size) + ((j) + (size)-1) % (size))

/* `by` is a constant from 1 to WORD_BITS - 1. */
ES_INLINE lanes rotate_left(lanes x, int by) {
  if (by == 8) return (lanes)vec_lookup((vec)x, VEC_PATTERN(BYTE_BELOW, sizeof(word)));
#ifdef ES_VECTOR_ARM
  /* A sum, because NEON shifts and adds in one instruction. */
  return (x << by) + (x >> (WORD_BITS - by));
#else
  if (WORD_BITS > 8) return (by == 1 ? x + x : x << by) | x >> (WORD_BITS - by);
  /* x86 cannot shift bytes. */
  const uint64_t wrapped = UINT64_MAX / 0xff * ((1U << by) - 1);
  return (lanes)((by == 1 ? (vec)(x + x) : (vec)x << by & ~wrapped) | ((vec)x >> (8 - by) & wrapped));
#endif
}
#else
typedef word lanes;
enum { LANES = 1 };

ES_INLINE lanes rotate_left(lanes x, int by) { return (lanes)(x << by | x >> (WORD_BITS - by)); }
#endif

ES_INLINE lanes rotate_right(lanes x, int by) { return rotate_left(x, WORD_BITS - by); }
ES_INLINE word load_word(const uint8_t *from) { return (word)load_number(from, sizeof(word)); }

#endif
