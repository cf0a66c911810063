/* TweAES for one message: as quick as its serial chain allows. */
#define VEC_BLOCKS 1
#include "tweaes.h"

#ifdef HAS_AES_INSTRUCTIONS
enum { VECTORS = 1 };
#include "tweaes_instructions.h"

ES_INLINE block enter(block b) { return b; }
ES_INLINE block leave(block b) { return b; }
ES_INLINE void expand_key(round_keys *keys, block key) { expand_keys(keys, &key); }

ES_INLINE block encrypt(const round_keys *keys, block b, unsigned tweak) {
  const block mask = block_load(es_tweaes_masks[tweak]);
  encrypt_vectors(&b, keys, &mask, tweak == TWEAK_SIX_ROUNDS);
  return b;
}
#else
#include "tweaes_tower.h"
#endif

#include "single.h"

void ES_FOR_PATH(es_tweaes_single)(es_job *job, estate_mode mode) { run_single(job, mode); }
