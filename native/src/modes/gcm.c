/* GCM (NIST SP 800-38D), with a 16-byte tag. */
#include "block_cipher.h"
#include "ghash.h"

enum { BLOCK_SIZE = 16, PLAIN_NONCE_SIZE = 12 };

typedef struct {
  es_keyed cipher;
  es_ghash *ghash;
  _Alignas(8) uint8_t hash_key[BLOCK_SIZE];
} mode;

static void derive(mode *m) {
  memset(m->hash_key, 0, sizeof m->hash_key);
  m->cipher.kernel->encrypt(m->cipher.keys, m->hash_key);
}

static void start(const mode *m, es_stream *stream, uint8_t *tag, const uint8_t *nonce, uint8_t size) {
  if (size == PLAIN_NONCE_SIZE) {
    memcpy(stream->counter, nonce, PLAIN_NONCE_SIZE);
    stream->counter[BLOCK_SIZE - 1] = 1;
  } else {
    m->ghash(stream->counter, m->hash_key, NULL, 0, nonce, size);
  }
  memcpy(tag, stream->counter, BLOCK_SIZE);
  m->cipher.kernel->encrypt(m->cipher.keys, tag);
  stream->counting_bytes = BLOCK_SIZE - PLAIN_NONCE_SIZE;
  es_advance_counter(stream, BLOCK_SIZE, 1);
}

static void authenticate(const mode *m, uint8_t *tag, const es_job *job, const uint8_t *ciphertext,
                         uint32_t size) {
  uint8_t hash[BLOCK_SIZE];
  m->ghash(hash, m->hash_key, job->ad, job->ad_size, ciphertext, size);
  es_xor_block(tag, hash, BLOCK_SIZE);
}

#include "encrypt_then_mac.h"

#define CHOOSE_GHASH(path, title, needs, features) \
  if (((needs) & ~(features)) == 0) m.ghash = es_ghash_##path;

void es_gcm(const es_batch *batch, const es_block_cipher *cipher, void *keys) {
  mode m = {.ghash = es_ghash_portable};
  ES_CRYPTO_PATHS(CHOOSE_GHASH, batch->features)
  run_jobs(&m, batch, cipher, keys);
}
