/* CTR on many blocks at once, after Song and Seo (Applied Sciences 11(6), 2021). A group is LANES blocks,
 * with one vector for each word. The includer defines its cipher:
 *
 *   word, WORDS, round_keys
 *   run_rounds(x, groups, keys, first)  rounds `first` and on; on blocks as they lie in memory, rather
 *                                       than on words, if it defines WHOLE_BLOCKS
 *
 * Only a block's last word changes at each step. If the includer defines PRECOMPUTED_ROUNDS:
 *
 *   precompute(fixed, x, keys)          the FIXED values of those rounds that the other words decide
 *   resume(x, fixed, keys)              the state after those rounds, from them and the last word
 *
 * EAX's counter is secret, so nothing may branch on when a carry leaves that word. Instead a segment is too
 * short for two carries, the values are worked out for before and after one, and each lane picks by mask. */

enum {
  BLOCK_SIZE = WORDS * sizeof(word),
  GROUP_SIZE = WORDS * sizeof(vec),
#ifdef ES_VECTOR_ARM
  GROUPS = 24 / WORDS, /* as many as leave some registers free */
#else
  GROUPS = 8 / WORDS,
#endif
  STEP_SIZE = GROUPS * GROUP_SIZE,
  SEGMENT_SIZE = (BLOCK_SIZE << (WORD_BITS < 16 ? WORD_BITS : 16)) / STEP_SIZE * STEP_SIZE,
#ifndef PRECOMPUTED_ROUNDS
  FIXED = WORDS - 1,
#endif
};
_Static_assert(FIXED >= WORDS - 1, "a segment must have room for the other words");

typedef struct {
  lanes before[FIXED], change[FIXED];
  lanes first; /* the last word of the first counter, as a number */
  bool precomputed;
} segment;

/* The block that lane j works on, such that interleave() puts the blocks in order. */
#define PLACE_IN(half, lane, blocks) (((lane) / (blocks)*VEC_BLOCKS + (half)) * (blocks) + (lane) % (blocks))
#define PLACE(j, from)                                                                          \
  (word) PLACE_IN(((j) + (from)) / (LANES / VEC_BLOCKS), ((j) + (from)) % (LANES / VEC_BLOCKS), \
                  16 / BLOCK_SIZE)
static const word places[64] = {EACH_BYTE(PLACE, 0), EACH_BYTE(PLACE, 16), EACH_BYTE(PLACE, 32),
                                EACH_BYTE(PLACE, 48)};

#define OPPOSITE_BYTE(j, size) ((j) ^ ((size)-1))

ES_INLINE lanes swap_bytes(lanes x) {
  return WORD_BITS == 8 ? x : (lanes)vec_lookup((vec)x, VEC_PATTERN(OPPOSITE_BYTE, sizeof(word)));
}

ES_INLINE void interleave(lanes x[WORDS]) {
  ES_UNROLL for (int done = 1; done < WORDS; done *= 2) {
    vec zipped[WORDS];
    ES_UNROLL for (size_t i = 0; i < WORDS / 2; i++) {
      vec_zip(zipped + 2 * i, (vec)x[i], (vec)x[i + WORDS / 2], sizeof(word));
    }
    ES_UNROLL for (size_t i = 0; i < WORDS; i++) x[i] = (lanes)zipped[i];
  }
}

/* Returns the counter's last word as a number. */
ES_NOINLINE lanes fix_values(lanes fixed[FIXED], const uint8_t *counter, const round_keys *keys,
                             bool precomputed) {
  lanes x[WORDS];
  ES_UNROLL for (size_t i = 0; i < WORDS; i++) x[i] = (lanes){0} + load_word(counter + i * sizeof(word));
  const lanes last = swap_bytes(x[WORDS - 1]);
  ES_UNROLL for (size_t i = 0; i < FIXED; i++) fixed[i] = x[i % WORDS];
#ifdef PRECOMPUTED_ROUNDS
  if (precomputed) precompute(fixed, x, keys);
#else
  (void)keys, (void)precomputed;
#endif
  return last;
}

/* The keystream from byte `offset` of the segment. */
ES_INLINE void fill_keystream(lanes x[][WORDS], size_t groups, const segment *s, const round_keys *keys,
                              size_t offset) {
  lanes place, carried[GROUPS];
  memcpy(&place, places, sizeof place);
  ES_UNROLL for (size_t g = 0; g < groups; g++) {
    const lanes count = s->first + place + (word)(offset / BLOCK_SIZE + g * LANES);
    carried[g] = (lanes)(count < s->first);
    x[g][WORDS - 1] = swap_bytes(count);
  }
  int first_round = 0;
#ifdef PRECOMPUTED_ROUNDS
  if (s->precomputed) {
    first_round = PRECOMPUTED_ROUNDS;
    ES_UNROLL for (size_t g = 0; g < groups; g++) {
      lanes fixed[FIXED];
      ES_UNROLL for (size_t i = 0; i < FIXED; i++) fixed[i] = s->before[i] ^ (s->change[i] & carried[g]);
      resume(x[g], fixed, keys);
    }
  }
#endif
  if (first_round == 0) {
    ES_UNROLL for (size_t g = 0; g < groups; g++) {
      ES_UNROLL for (size_t i = 0; i < WORDS - 1; i++) x[g][i] = s->before[i] ^ (s->change[i] & carried[g]);
    }
  }
#ifdef WHOLE_BLOCKS
  ES_UNROLL for (size_t g = 0; g < groups; g++) interleave(x[g]);
  run_rounds(x, groups, keys, first_round);
#else
  run_rounds(x, groups, keys, first_round);
  ES_UNROLL for (size_t g = 0; g < groups; g++) interleave(x[g]);
#endif
}

ES_NOINLINE void crypt_step(uint8_t *output, const uint8_t *input, const segment *s, const round_keys *keys,
                            size_t offset) {
  lanes x[GROUPS][WORDS];
  fill_keystream(x, GROUPS, s, keys, offset);
  ES_UNROLL for (size_t g = 0; g < GROUPS; g++) {
    ES_UNROLL for (size_t i = 0; i < WORDS; i++, offset += sizeof(lanes)) {
      lanes text;
      memcpy(&text, input + offset, sizeof text);
      text ^= x[g][i];
      memcpy(output + offset, &text, sizeof text);
    }
  }
}

/* One group, or less if `end` comes first. */
ES_NOINLINE void crypt_group(uint8_t *output, const uint8_t *input, const segment *s, const round_keys *keys,
                             size_t offset, size_t end) {
  lanes x[1][WORDS];
  fill_keystream(x, 1, s, keys, offset);
  union {
    lanes words[WORDS];
    block blocks[GROUP_SIZE / 16];
  } pad;
  ES_UNROLL for (size_t i = 0; i < WORDS; i++) pad.words[i] = x[0][i];
  for (size_t i = 0; i < GROUP_SIZE / 16 && offset < end; i++, offset += 16) {
    const size_t size = end - offset < 16 ? end - offset : 16;
    block_store_part(output + offset, block_load_part(input + offset, size) ^ pad.blocks[i], size);
  }
}

ES_INLINE void run_ctr(const round_keys *keys, es_stream *stream) {
  while (stream->size > 0) {
    const uint32_t size = stream->size < SEGMENT_SIZE ? stream->size : SEGMENT_SIZE;
    segment s;
    /* Working the values out twice costs what they save in two groups. */
    s.precomputed = stream->precompute && size > 3 * GROUP_SIZE;
    s.first = fix_values(s.before, stream->counter, keys, s.precomputed);
    es_advance_counter(stream, BLOCK_SIZE, (size + BLOCK_SIZE - 1) / BLOCK_SIZE);
    fix_values(s.change, stream->counter, keys, s.precomputed);
    ES_UNROLL for (size_t i = 0; i < FIXED; i++) s.change[i] ^= s.before[i];

    size_t offset = 0;
    for (; offset + STEP_SIZE <= size; offset += STEP_SIZE)
      crypt_step(stream->output, stream->input, &s, keys, offset);
    for (; offset < size; offset += GROUP_SIZE)
      crypt_group(stream->output, stream->input, &s, keys, offset, size);
    stream->output += size, stream->input += size, stream->size -= size;
  }
}
