/* Ascon-AEAD128 (NIST SP 800-232) on LANES messages in step: one in plain C, and several in a vector. */
#include "block.h"
#include "kernel.h"

typedef uint64_t word;
#include "words.h"

enum { TAG_SIZE = 16, RATE = 16, SPILL_BYTES = 512 + 32 * sizeof(lanes) };

ES_SIMD_PATHS(ES_DECLARE_KERNEL, es_ascon)
void es_ascon_single(es_job *job, bool opening);

/* Between a block for each message, and their low and high words. */
#ifdef ES_PATH
ES_INLINE void split(lanes pair[2], const block blocks[LANES]) {
  const uint8_t *from[LANES];
  ES_UNROLL for (size_t l = 0; l < LANES; l++) from[l] = (const uint8_t *)&blocks[l];
  vec_zip(pair, vec_gather(from, 0), vec_gather(from + VEC_BLOCKS, 0), sizeof(word));
}

ES_INLINE void join(block blocks[LANES], lanes low, lanes high) {
  vec zipped[2];
  vec_zip(zipped, low, high, sizeof(word));
  memcpy(blocks, zipped, sizeof zipped);
}
#else
ES_INLINE void split(lanes pair[2], const block blocks[1]) { pair[0] = blocks->low, pair[1] = blocks->high; }
ES_INLINE void join(block blocks[1], lanes low, lanes high) { *blocks = (block){low, high}; }
#endif

ES_INLINE lanes diffuse(lanes y, int first, int second) {
  return y ^ rotate_right(y, first) ^ rotate_right(y, second);
}

ES_NOINLINE void permute(lanes s[5], unsigned rounds) {
  lanes s0 = s[0], s1 = s[1], s2 = s[2], s3 = s[3], s4 = s[4];
  lanes constant = (lanes){0} + (word)(0x3c + 15 * rounds);
  for (; rounds > 0; rounds--, constant -= 15) {
    const lanes a0 = s0 ^ s4, a2 = s2 ^ constant ^ s1, a4 = s4 ^ s3;
    const lanes b0 = a0 ^ (~s1 & a2), b1 = s1 ^ (~a2 & s3), b2 = a2 ^ (~s3 & a4);
    const lanes b3 = s3 ^ (~a4 & a0), b4 = a4 ^ (~a0 & s1);
    s0 = diffuse(b0 ^ b4, 19, 28);
    s1 = diffuse(b1 ^ b0, 61, 39);
    s2 = diffuse(~b2, 1, 6);
    s3 = diffuse(b3 ^ b2, 10, 17);
    s4 = diffuse(b4, 7, 41);
  }
  s[0] = s0, s[1] = s1, s[2] = s2, s[3] = s3, s[4] = s4;
}

typedef enum { AD, PLAINTEXT, CIPHERTEXT } string_kind;

ES_INLINE uint32_t size_of(const es_job *job, string_kind kind) {
  return kind == AD ? job->ad_size : job->input_size - (kind == CIPHERTEXT ? TAG_SIZE : 0);
}

/* Seals or opens the block at `offset`, and returns what the rate absorbs of it, padded if it is the last. */
ES_INLINE block take_block(const es_job *job, string_kind kind, uint32_t offset, uint32_t rest, block rate) {
  static const uint8_t padding[2 * RATE] = {[RATE] = 1};
  if (rest == 0) return block_load(padding + RATE);
  const uint8_t *from = (kind == AD ? job->ad : job->input) + offset;
  if (rest >= RATE) {
    const block in = block_load(from), out = block_xor(in, rate);
    if (kind != AD) block_store(job->output + offset, out);
    return kind == CIPHERTEXT ? out : in;
  }
  block in = block_load_part(from, (size_t)rest);
  if (kind != AD) block_store_part(job->output + offset, block_xor(in, rate), (size_t)rest);
  if (kind == CIPHERTEXT) in = block_load_part(job->output + offset, (size_t)rest);
  return block_xor(in, block_load(padding + RATE - rest));
}

/* The lanes that have had their `steps` keep their state. */
ES_INLINE void permute_some(lanes s[5], const uint32_t steps[LANES], uint32_t step) {
  block masks[LANES];
  for (size_t l = 0; l < LANES; l++) masks[l] = (block){step < steps[l] ? UINT64_MAX : 0, 0};
  lanes moving[2], before[5];
  split(moving, masks);
  memcpy(before, s, sizeof before);
  permute(s, 8);
  for (size_t i = 0; i < 5; i++) s[i] = before[i] ^ ((before[i] ^ s[i]) & moving[0]);
}

ES_NOINLINE void absorb(lanes s[5], es_job *const *jobs, size_t count, string_kind kind) {
  /* A permutation follows every padded block but the text's last. Empty associated data has no block. */
  uint32_t sizes[LANES] = {0}, blocks[LANES] = {0}, steps[LANES] = {0}, fewest = UINT32_MAX, most = 0;
  for (size_t l = 0; l < count; l++) {
    sizes[l] = size_of(jobs[l], kind);
    blocks[l] = kind == AD && sizes[l] == 0 ? 0 : sizes[l] / RATE + 1;
    steps[l] = blocks[l] - (kind != AD);
    fewest = steps[l] < fewest ? steps[l] : fewest;
    most = steps[l] > most ? steps[l] : most;
  }
  for (uint32_t step = 0;; step++) {
    block rates[LANES];
    join(rates, s[0], s[1]);
    ES_UNROLL for (size_t l = 0; l < LANES; l++) {
      const uint32_t offset = step * RATE;
      rates[l] =
          step < blocks[l] ? take_block(jobs[l], kind, offset, sizes[l] - offset, rates[l]) : (block){0, 0};
    }
    lanes absorbed[2];
    split(absorbed, rates);
    s[0] ^= absorbed[0], s[1] ^= absorbed[1];
    if (step == most) return;
    if (LANES == 1 || step < fewest) {
      permute(s, 8);
    } else {
      permute_some(s, steps, step);
    }
  }
}

/* Lanes from `count` on repeat the first, and their results go nowhere. */
ES_NOINLINE void run_group(es_job *const *jobs, size_t count, bool opening) {
  block keys[LANES], nonces[LANES], tags[LANES];
  ES_UNROLL for (size_t l = 0; l < LANES; l++) {
    keys[l] = block_load(jobs[l < count ? l : 0]->key);
    nonces[l] = block_load(jobs[l < count ? l : 0]->nonce);
  }
  lanes key[2], s[5];
  split(key, keys);
  split(s + 3, nonces);
  s[0] = (lanes){0} + UINT64_C(0x00001000808c0001), s[1] = key[0], s[2] = key[1];
  permute(s, 12);
  s[3] ^= key[0], s[4] ^= key[1];

  const string_kind text = opening ? CIPHERTEXT : PLAINTEXT;
  absorb(s, jobs, count, AD);
  s[4] ^= UINT64_C(1) << 63;
  absorb(s, jobs, count, text);

  s[2] ^= key[0], s[3] ^= key[1];
  permute(s, 12);
  join(tags, s[3] ^ key[0], s[4] ^ key[1]);
  for (size_t l = 0; l < count; l++) {
    const uint32_t size = size_of(jobs[l], text);
    if (opening) {
      es_reject_if(block_difference(tags[l], block_load(jobs[l]->input + size)), jobs[l], size);
    } else {
      block_store(jobs[l]->output + size, tags[l]);
    }
  }
}
