/* What a block cipher gives the modes, and the modes themselves. Only the forward direction is needed. */
#ifndef EDGESEAL_BLOCK_CIPHER_H
#define EDGESEAL_BLOCK_CIPHER_H

#include "bytes.h"
#include "kernel.h"

enum { ES_MAX_BLOCK_SIZE = 16 };

/* What CTR has yet to do. `output` may be `input`. */
typedef struct {
  uint8_t *output;
  const uint8_t *input;
  uint32_t size;
  uint8_t counter[ES_MAX_BLOCK_SIZE];
  uint8_t counting_bytes; /* at the block's end; no carry leaves them */
  bool precompute;        /* false only to measure what precomputed rounds gain */
} es_stream;

typedef void es_encrypt_block(const void *keys, uint8_t *bytes);
typedef void es_encrypt_stream(const void *keys, es_stream *stream);

typedef struct {
  unsigned needs;
  es_encrypt_block *encrypt;
  es_encrypt_stream *ctr; /* many blocks at once, or NULL */
} es_block_kernel;

typedef struct {
  uint8_t block_size, key_size;
  void (*expand)(void *keys, const uint8_t *key, size_t key_size);
  const es_block_kernel *kernels; /* fastest first; the last needs nothing */
} es_block_cipher;

/* The kernels of a cipher with NAME_encrypt in plain C, and NAME_ctr in a *.simd.c. */
#define ES_DECLARE_CTR(path, title, needs, name) es_encrypt_stream name##_ctr_##path;
#define ES_LIST_CTR(path, title, needs, name) {needs, name##_encrypt, name##_ctr_##path},
#define ES_DECLARE_BLOCK_KERNELS(name) \
  es_encrypt_block name##_encrypt;     \
  ES_SIMD_PATHS(ES_DECLARE_CTR, name)
#define ES_BLOCK_KERNELS(name)                                   \
  {                                                              \
    ES_SIMD_PATHS(ES_LIST_CTR, name) { 0, name##_encrypt, NULL } \
  }

/* A cipher on one path, and where its round keys are. */
typedef struct {
  const es_block_kernel *kernel;
  const void *keys;
  uint8_t block_size;
} es_keyed;

static inline es_keyed es_keyed_on(unsigned features, const es_block_cipher *cipher, const void *keys) {
  const es_block_kernel *kernel = cipher->kernels;
  while (kernel->needs & ~features) kernel++;
  return (es_keyed){kernel, keys, cipher->block_size};
}

/* `size` is 8 or 16. */
ES_INLINE void es_xor_block(uint8_t *to, const uint8_t *from, size_t size) {
  if (size == 8) {
    store64(to, load64(to) ^ load64(from));
  } else {
    const uint64_t low = load64(to) ^ load64(from), high = load64(to + 8) ^ load64(from + 8);
    store64(to, low);
    store64(to + 8, high);
  }
}

/* NIST SP 800-38A. */
void es_ctr(const es_keyed *cipher, es_stream *stream);
void es_advance_counter(es_stream *stream, size_t block_size, uint32_t blocks);

/* NIST SP 800-38B. `state` is zeros, or the state after whole blocks that precede a `string` that is
 * not empty, and becomes the tag. */
typedef struct {
  uint8_t whole[ES_MAX_BLOCK_SIZE], padded[ES_MAX_BLOCK_SIZE];
} es_cmac_keys;
void es_derive_cmac_keys(es_cmac_keys *keys, const uint8_t *encrypted_zeros, size_t block_size);
void es_cmac(const es_keyed *cipher, const es_cmac_keys *keys, uint8_t *state, const uint8_t *string,
             uint32_t size);

/* The two authenticated modes. `keys` is room for the cipher's round keys. */
void es_eax(const es_batch *batch, const es_block_cipher *cipher, void *keys);
void es_gcm(const es_batch *batch, const es_block_cipher *cipher, void *keys);

#ifdef ES_SMALL
enum { ES_MODE_STACK_BYTES = ES_DEEPEST_WIPE };
#else
enum { ES_MODE_STACK_BYTES = 3072 };
#endif

#define ES_BLOCK_SUITE(suite, mode, cipher, keys_type) \
  static void run_##suite(const es_batch *batch) {     \
    keys_type keys;                                    \
    mode(batch, &(cipher), &keys);                     \
    es_wipe_stack(ES_MODE_STACK_BYTES);                \
    es_wipe(&keys, sizeof keys);                       \
  }                                                    \
  const es_kernel es_kernels_##suite[] = {{0, run_##suite}}

#endif
