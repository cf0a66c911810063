/* EAX (Bellare, Rogaway and Wagner, FSE 2004), with a tag of one block. */
#include "block_cipher.h"

/* Each string is authenticated after a block that holds its number. */
enum { NONCE, AD, CIPHERTEXT, STRINGS };

typedef struct {
  es_keyed cipher;
  es_cmac_keys cmac;
  uint8_t encrypted_numbers[STRINGS * ES_MAX_BLOCK_SIZE];
} mode;

static void derive(mode *m) {
  const uint8_t block_size = m->cipher.block_size;
  memset(m->encrypted_numbers, 0, sizeof m->encrypted_numbers);
  es_stream numbers = {m->encrypted_numbers, m->encrypted_numbers, STRINGS * block_size, {0}, 1, false};
  es_ctr(&m->cipher, &numbers);
  es_derive_cmac_keys(&m->cmac, m->encrypted_numbers, block_size);
}

static void add_cmac(const mode *m, uint8_t *tag, size_t number, const uint8_t *string, uint32_t size) {
  const uint8_t block_size = m->cipher.block_size;
  _Alignas(8) uint8_t state[ES_MAX_BLOCK_SIZE] = {0};
  if (size > 0) {
    es_xor_block(state, m->encrypted_numbers + number * block_size, block_size);
    es_cmac(&m->cipher, &m->cmac, state, string, size);
  } else {
    /* The number is then the last block, which CMAC treats apart. */
    uint8_t alone[ES_MAX_BLOCK_SIZE] = {0};
    alone[block_size - 1] = (uint8_t)number;
    es_cmac(&m->cipher, &m->cmac, state, alone, block_size);
  }
  es_xor_block(tag, state, block_size);
}

static void start(const mode *m, es_stream *stream, uint8_t *tag, const uint8_t *nonce, uint8_t size) {
  add_cmac(m, tag, NONCE, nonce, size);
  memcpy(stream->counter, tag, sizeof stream->counter);
  stream->counting_bytes = m->cipher.block_size;
}

static void authenticate(const mode *m, uint8_t *tag, const es_job *job, const uint8_t *ciphertext,
                         uint32_t size) {
  add_cmac(m, tag, AD, job->ad, job->ad_size);
  add_cmac(m, tag, CIPHERTEXT, ciphertext, size);
}

#include "encrypt_then_mac.h"

void es_eax(const es_batch *batch, const es_block_cipher *cipher, void *keys) {
  mode m;
  run_jobs(&m, batch, cipher, keys);
}
