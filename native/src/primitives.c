#include "primitives.h"

#include "modes/block_cipher.h"

extern const es_block_cipher es_lea_128, es_lea_192, es_lea_256, es_hight, es_cham_64_128, es_cham_128_128,
    es_cham_128_256, es_pipo_64_128, es_pipo_64_256, es_simpira_em;

static const struct {
  const char *name;
  const es_block_cipher *cipher;
} ciphers[] = {
    {"lea-128", &es_lea_128},           {"lea-192", &es_lea_192},
    {"lea-256", &es_lea_256},           {"hight", &es_hight},
    {"cham-64-128", &es_cham_64_128},   {"cham-128-128", &es_cham_128_128},
    {"cham-128-256", &es_cham_128_256}, {"pipo-64-128", &es_pipo_64_128},
    {"pipo-64-256", &es_pipo_64_256},   {"simpira-em", &es_simpira_em},
};

bool es_primitive_start(es_primitive *p, const es_path *path, const char *name, const uint8_t *key) {
  for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers; i++) {
    if (strcmp(ciphers[i].name, name) != 0) continue;
    const es_block_cipher *cipher = ciphers[i].cipher;
    *p = (es_primitive){cipher->block_size, cipher->key_size, path, cipher, {0}};
    cipher->expand(p->round_keys, key, cipher->key_size);
    return true;
  }
  return false;
}

static es_keyed keyed(const es_primitive *p) {
  return es_keyed_on(p->path->features, p->cipher, p->round_keys);
}

void es_primitive_encrypt(const es_primitive *p, uint8_t *block) {
  keyed(p).kernel->encrypt(p->round_keys, block);
}

void es_primitive_ctr(const es_primitive *p, const uint8_t *counter, uint8_t *output, const uint8_t *input,
                      size_t size, bool precompute) {
  const es_keyed cipher = keyed(p);
  es_stream stream = {output, input, (uint32_t)size, {0}, p->block_size, precompute};
  memcpy(stream.counter, counter, p->block_size);
  es_ctr(&cipher, &stream);
}

void es_primitive_cmac(const es_primitive *p, uint8_t *tag, const uint8_t *string, uint32_t size) {
  const es_keyed cipher = keyed(p);
  uint8_t zeros[ES_MAX_BLOCK_SIZE] = {0};
  es_primitive_encrypt(p, zeros);
  es_cmac_keys keys;
  es_derive_cmac_keys(&keys, zeros, p->block_size);
  memset(tag, 0, p->block_size);
  es_cmac(&cipher, &keys, tag, string, size);
}
