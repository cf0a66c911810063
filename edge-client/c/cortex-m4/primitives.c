#include "primitives.h"

#include <edgeseal/mbedtls.h>
#include <mbedtls/chacha20.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

static mbedtls_chacha20_context generator;
static es_crypto library;
static size_t heap_bytes, most_heap_bytes;

static int generate(void *context, unsigned char *output, size_t size) {
  return mbedtls_chacha20_update(context, size, memset(output, 0, size), output);
}

/* mbedtls_config.h makes these the library's calloc and free. Each block begins with its size. */
void *counted_calloc(size_t count, size_t size) {
  const size_t bytes = sizeof(uint64_t) + count * size;
  uint64_t *block = calloc(1, bytes);
  if (!block) return NULL;
  *block = bytes;
  heap_bytes += bytes;
  if (heap_bytes > most_heap_bytes) most_heap_bytes = heap_bytes;
  return block + 1;
}

void counted_free(void *memory) {
  if (!memory) return;
  uint64_t *block = (uint64_t *)memory - 1;
  heap_bytes -= (size_t)*block;
  free(block);
}

uint32_t primitives_heap_bytes(void) { return (uint32_t)most_heap_bytes; }

/* The library's functions, with their stack counted apart from the client's. */
#define MEASURED(call)      \
  board_enter_primitive();  \
  const bool done = (call); \
  board_leave_primitive();  \
  return done

static bool draw(void *context, uint8_t *output, size_t size) {
  MEASURED(library.random(context, output, size));
}

static bool sha256(void *context, uint8_t digest[32], const uint8_t *input, size_t size) {
  MEASURED(library.sha256(context, digest, input, size));
}

static bool x25519(void *context, uint8_t output[32], const uint8_t scalar[32], const uint8_t point[32]) {
  MEASURED(library.x25519(context, output, scalar, point));
}

static bool seal(void *context, uint8_t *sealed, const uint8_t key[32], const uint8_t nonce[12],
                 const uint8_t ad[32], const uint8_t *text, size_t size) {
  MEASURED(library.seal(context, sealed, key, nonce, ad, text, size));
}

static bool open_sealed(void *context, uint8_t *text, const uint8_t key[32], const uint8_t nonce[12],
                        const uint8_t ad[32], const uint8_t *sealed, size_t size) {
  MEASURED(library.open(context, text, key, nonce, ad, sealed, size));
}

const es_crypto *start_primitives(const uint8_t seed[32]) {
  static es_mbedtls_random random = {generate, &generator};
  static const es_crypto measured = {&random, draw, sha256, x25519, seal, open_sealed};
  static const uint8_t nonce[12];
  mbedtls_chacha20_init(&generator);
  mbedtls_chacha20_setkey(&generator, seed);
  mbedtls_chacha20_starts(&generator, nonce, 0);
  es_mbedtls_crypto(&library, &random);
  return &measured;
}
