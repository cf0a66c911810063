/* The vector paths of the processor family that CMake names. cmake/core.cmake has their flags. */
#ifndef EDGESEAL_PATHS_H
#define EDGESEAL_PATHS_H

/* Instruction sets, as bits of a mask. */
enum {
  ES_SSSE3 = 1 << 0,
  ES_AES = 1 << 1, /* with carry-less multiplication */
  ES_AVX2 = 1 << 2,
  ES_VAES = 1 << 3,
  ES_AVX512 = 1 << 4, /* F, BW and VL */
  ES_NEON = 1 << 5,
};

struct es_path {
  const char *name;
  unsigned features;
};

/* X(symbol, name, features, argument), fastest first. A *.vector.c is compiled for every path. A *.simd.c
 * needs only integer vectors, and a *.crypto.c only ES_AES, so each serves the paths above its own too. */
#if defined(ES_VECTOR_X86)
#define ES_AVX2_PATH(X, argument) X(avx2, "avx2", ES_SSSE3 | ES_AES | ES_AVX2, argument)
#define ES_SSSE3_PATH(X, argument) X(ssse3, "ssse3", ES_SSSE3, argument)
#define ES_SIMD_PATHS(X, argument) ES_AVX2_PATH(X, argument) ES_SSSE3_PATH(X, argument)
#define ES_CRYPTO_PATHS(X, argument) X(aesni, "aesni", ES_SSSE3 | ES_AES, argument)
#define ES_VECTOR_PATHS(X, argument)                                                         \
  X(avx512_vaes, "avx512-vaes", ES_SSSE3 | ES_AES | ES_AVX2 | ES_AVX512 | ES_VAES, argument) \
  X(avx2_vaes, "avx2-vaes", ES_SSSE3 | ES_AES | ES_AVX2 | ES_VAES, argument)                 \
  X(avx512, "avx512", ES_SSSE3 | ES_AES | ES_AVX2 | ES_AVX512, argument)                     \
  ES_AVX2_PATH(X, argument) ES_CRYPTO_PATHS(X, argument) ES_SSSE3_PATH(X, argument)
#else
#if defined(ES_VECTOR_ARM)
#define ES_SIMD_PATHS(X, argument) X(neon, "neon", ES_NEON, argument)
#define ES_CRYPTO_PATHS(X, argument) X(armv8_aes, "armv8-aes", ES_NEON | ES_AES, argument)
#elif defined(ES_VECTOR_WASM)
#define ES_SIMD_PATHS(X, argument) X(simd128, "simd128", 0, argument)
#define ES_CRYPTO_PATHS(X, argument)
#else
#define ES_SIMD_PATHS(X, argument)
#define ES_CRYPTO_PATHS(X, argument)
#endif
#define ES_VECTOR_PATHS(X, argument) ES_CRYPTO_PATHS(X, argument) ES_SIMD_PATHS(X, argument)
#endif

#endif
