/* The ESTATE mode, one message at a time. The includer defines its cipher:
 *
 *   round_keys, expand_key(keys, key)
 *   enter(b), leave(b)        to and from the cipher's own form of a block, in which XOR still works
 *   encrypt(keys, b, tweak)   on a block in that form
 *   encrypt_pair(keys, b, tweak, &stream), if it defines HAS_ENCRYPT_PAIR
 *                             the same, and meanwhile `stream` with tweak 0 */
#include "estate.h"

#ifndef HAS_ENCRYPT_PAIR
ES_INLINE block encrypt_pair(const round_keys *keys, block b, unsigned tweak, block *stream) {
  *stream = encrypt(keys, *stream, TWEAK_NONE);
  return encrypt(keys, b, tweak);
}
#endif

ES_INLINE block absorb_last(const round_keys *keys, block state, const uint8_t *string, uint32_t size,
                            unsigned tweak) {
  return encrypt(keys, block_xor(state, enter(padded_last_block(string, size))), last_tweak(tweak, size));
}

ES_NOINLINE block absorb(const round_keys *keys, block state, const uint8_t *string, uint32_t size,
                         unsigned chain_tweak, unsigned tweak) {
  if (size == 0) return state;
  for (uint32_t offset = 0; offset < last_offset(size); offset += 16) {
    state = encrypt(keys, block_xor(state, enter(block_load(string + offset))), chain_tweak);
  }
  return absorb_last(keys, state, string, size, tweak);
}

ES_INLINE block crypt_block(const es_job *job, uint32_t offset, block stream) {
  const block result = block_xor(block_load(job->input + offset), leave(stream));
  block_store(job->output + offset, result);
  return result;
}

ES_INLINE void crypt_last(const es_job *job, uint32_t size, block stream) {
  const uint32_t offset = last_offset(size), rest = size - offset;
  block_store_part(job->output + offset, block_xor(block_load_part(job->input + offset, rest), leave(stream)),
                   rest);
}

ES_NOINLINE void run_with_keys(round_keys *keys, es_job *job, estate_mode mode) {
  const uint32_t size = text_size(job, mode);
  const unsigned first_tweak = size == 0 && job->ad_size == 0 ? TWEAK_EMPTY : mode.nonce_tweak;
  expand_key(keys, block_load(job->key));

  /* Each chain is serial, but opening knows the tag from the start and so can advance both at once. */
  block state = enter(block_load(job->nonce)), stream = state;
  if (mode.opening) {
    stream = enter(block_load(job->input + size));
    state = encrypt_pair(keys, state, first_tweak, &stream);
  } else {
    state = encrypt(keys, state, first_tweak);
  }
  state = absorb(keys, state, job->ad, job->ad_size, mode.chain_tweak, size > 0 ? TWEAK_AD : TWEAK_AD_ALONE);
  if (!mode.opening) {
    state = absorb(keys, state, job->input, size, mode.chain_tweak, TWEAK_TEXT);
    block_store(job->output + size, leave(state));
    if (size > 0) stream = encrypt(keys, state, TWEAK_NONE);
  }

  if (size > 0) {
    for (uint32_t offset = 0; offset < last_offset(size); offset += 16) {
      const block result = crypt_block(job, offset, stream);
      if (mode.opening) {
        state = encrypt_pair(keys, block_xor(state, enter(result)), mode.chain_tweak, &stream);
      } else {
        stream = encrypt(keys, stream, TWEAK_NONE);
      }
    }
    crypt_last(job, size, stream);
    if (mode.opening) state = absorb_last(keys, state, job->output, size, TWEAK_TEXT);
  }
  if (mode.opening) es_reject_if(block_difference(leave(state), block_load(job->input + size)), job, size);
}

ES_INLINE void run_single(es_job *job, estate_mode mode) {
  enum { SPILL_BYTES = 768 };
  round_keys keys;
  run_with_keys(&keys, job, mode);
  es_wipe_stack(SPILL_BYTES);
  es_wipe(&keys, sizeof keys);
}
