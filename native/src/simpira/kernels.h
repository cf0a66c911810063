/* Simpira's two kernels on a vector path. The includer defines encrypt_blocks(blocks, count, key). */
typedef uint32_t word;
#include "words.h"

#define WHOLE_BLOCKS
enum { WORDS = 4, MOST_BLOCKS = 24 };

ES_INLINE void run_rounds(lanes x[][WORDS], size_t groups, const round_keys *keys, int first) {
  (void)first;
  block blocks[MOST_BLOCKS];
  ES_UNROLL for (size_t g = 0; g < groups; g++) {
    ES_UNROLL for (size_t i = 0; i < WORDS; i++) blocks[g * WORDS + i] = (block)x[g][i];
  }
  encrypt_blocks(blocks, groups * WORDS, block_load(keys->key));
  ES_UNROLL for (size_t g = 0; g < groups; g++) {
    ES_UNROLL for (size_t i = 0; i < WORDS; i++) x[g][i] = (lanes)blocks[g * WORDS + i];
  }
}

#include "modes/ctr_lanes.h"
_Static_assert(GROUPS *WORDS <= MOST_BLOCKS, "run_rounds has no room for a step");

void ES_FOR_PATH(es_simpira_ctr)(const void *keys, es_stream *stream) { run_ctr(keys, stream); }

void ES_FOR_PATH(es_simpira_encrypt)(const void *keys, uint8_t *bytes) {
  block b = block_load(bytes);
  encrypt_blocks(&b, 1, block_load(((const round_keys *)keys)->key));
  block_store(bytes, b);
}
