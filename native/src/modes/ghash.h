#ifndef EDGESEAL_GHASH_H
#define EDGESEAL_GHASH_H

#include "kernel.h"

/* GCM's hash of two strings and their lengths. */
typedef void es_ghash(uint8_t hash[16], const uint8_t key[16], const uint8_t *ad, uint32_t ad_size,
                      const uint8_t *text, uint32_t text_size);

/* The upper terms of the field's polynomial: x^127 + x^126 + x^121, less 64. */
#define MODULUS UINT64_C(0xc200000000000000)

#define ES_DECLARE_GHASH(path, title, needs, unused) es_ghash es_ghash_##path;
ES_CRYPTO_PATHS(ES_DECLARE_GHASH, )
es_ghash es_ghash_portable;

#endif
