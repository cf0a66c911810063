/* TweAES is AES-128 with a tweak added after rounds 2, 4, 6 and 8. TweAES-6 stops after round 6,
 * which keeps its MixColumns, takes no tweak, and adds round key 10 as the designers' vectors do. */
#ifndef EDGESEAL_TWEAES_H
#define EDGESEAL_TWEAES_H

#include "aes/aes.h"
#include "estate.h"

#define TWEAES_TWEAK_BYTE(j, codeword) ((codeword) >> (j)&1)

/* Rounds count from 1. */
static inline unsigned round_constant(int round) {
  return round <= 8 ? 1U << (round - 1) : 0x1bU << (round - 9);
}

#if defined(__AES__) || defined(__ARM_FEATURE_AES) || defined(__ARM_FEATURE_CRYPTO)
#define HAS_AES_INSTRUCTIONS
#endif

#ifdef ES_PATH
estate_single ES_FOR_PATH(es_tweaes_single);
#endif

#endif
