/* AES rounds on the processor's own instructions. */
#include "patterns.h"

/* x86 adds a round's key last and Arm first, so a round is given the keys on both its sides. */
#ifdef ES_VECTOR_X86
#if VEC_BLOCKS == 1
#define AES(step, v, key) (vec) _mm_##step##_si128((x86_vec)(v), (x86_vec)(key))
#else
#define AES(step, v, key) (vec) X86(step##_epi128)((x86_vec)(v), (x86_vec)(key))
#endif
#define BEGIN(v, key) ((v) ^ (key))
#define ROUND(v, before, after) AES(aesenc, v, after)
#define LAST_ROUND(v, before, after) AES(aesenclast, v, after)
#define LAST_MIXED_ROUND(v, before, after) AES(aesenc, v, after)
#else
#define BEGIN(v, key) (v)
#define ROUND(v, before, after) (vec) vaesmcq_u8(vaeseq_u8((uint8x16_t)(v), (uint8x16_t)(before)))
#define LAST_ROUND(v, before, after) ((vec)vaeseq_u8((uint8x16_t)(v), (uint8x16_t)(before)) ^ (after))
#define LAST_MIXED_ROUND(v, before, after) (ROUND(v, before, after) ^ (after))
#endif
