/* Fast enough for many thousands of handshakes. The real primitives meet the real worker in firmware.test.ts.
 */
#include "rig.h"

uint64_t random_state;

static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

uint64_t next_random(void) { return scramble(random_state += 0x9e3779b97f4a7c15); }

uint64_t hash_of(const void *bytes, size_t size) {
  uint64_t hash = size + 1, word;
  const uint8_t *at = bytes;
  for (; size >= 8; at += 8, size -= 8) {
    memcpy(&word, at, 8);
    hash = scramble(hash ^ word);
  }
  return scramble(hash ^ es_load_number(at, size));
}

static void spread(uint8_t *output, size_t size, uint64_t word) {
  for (size_t at = 0; at < size; at += 8, word = scramble(word + 1)) memcpy(output + at, &word, 8);
}

static bool draw(void *context, uint8_t *output, size_t size) {
  (void)context;
  while (size > 0) output[--size] = (uint8_t)next_random();
  return true;
}

static bool digest(void *context, uint8_t output[32], const uint8_t *input, size_t size) {
  (void)context;
  spread(output, 32, hash_of(input, size));
  return true;
}

/* Multiplication commutes, which is all that the two sides need. */
static bool agree(void *context, uint8_t output[32], const uint8_t scalar[32], const uint8_t point[32]) {
  (void)context;
  memset(output, 0, 32);
  es_store_number(output, 8, (hash_of(scalar, 32) | 1) * es_load_number(point, 8));
  return true;
}

static void make_tag(uint8_t tag[16], const uint8_t *key, const uint8_t *ad, const uint8_t *text,
                     size_t size) {
  spread(tag, 16, scramble(hash_of(key, 32) + scramble(hash_of(ad, 32))) + hash_of(text, size));
}

static bool seal(void *context, uint8_t *sealed, const uint8_t key[32], const uint8_t nonce[12],
                 const uint8_t ad[32], const uint8_t *text, size_t size) {
  (void)context, (void)nonce;
  memcpy(sealed, text, size);
  make_tag(sealed + size, key, ad, text, size);
  return true;
}

static bool open_sealed(void *context, uint8_t *text, const uint8_t key[32], const uint8_t nonce[12],
                        const uint8_t ad[32], const uint8_t *sealed, size_t size) {
  (void)context, (void)nonce;
  uint8_t tag[16];
  size -= sizeof tag;
  make_tag(tag, key, ad, sealed, size);
  memcpy(text, sealed, size);
  return memcmp(tag, sealed + size, sizeof tag) == 0;
}

const es_crypto toy_crypto = {NULL, draw, digest, agree, seal, open_sealed};
