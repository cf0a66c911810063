/* The block ciphers by themselves, for vectors and benchmarks. None of this is in the public header:
 * CTR alone protects nothing from change. */
#ifndef EDGESEAL_PRIMITIVES_H
#define EDGESEAL_PRIMITIVES_H

#include <edgeseal/cipher.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint8_t block_size, key_size;
  const es_path *path;
  const void *cipher;
  uint32_t round_keys[256]; /* LEA's are the largest, at 193 words */
} es_primitive;

/* `name` is a suite's without its mode, such as "lea-128". Returns false if there is no such cipher. */
bool es_primitive_start(es_primitive *p, const es_path *path, const char *name, const uint8_t *key);

void es_primitive_encrypt(const es_primitive *p, uint8_t *block);
/* The whole block counts. `output` may be `input`. */
void es_primitive_ctr(const es_primitive *p, const uint8_t *counter, uint8_t *output, const uint8_t *input,
                      size_t size, bool precompute);
void es_primitive_cmac(const es_primitive *p, uint8_t *tag, const uint8_t *string, uint32_t size);

#ifdef __cplusplus
}
#endif

#endif
