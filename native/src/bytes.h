/* Bit moves, and little-endian numbers at any alignment. */
#ifndef EDGESEAL_BYTES_H
#define EDGESEAL_BYTES_H

#include <stddef.h>
#include <stdint.h>

#if __STDC_HOSTED__
#include <string.h>
#else
/* All that the core needs of a C library. */
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
int strcmp(const char *a, const char *b);
#endif

#define ES_NOINLINE static __attribute__((noinline))
/* A build for a microcontroller defines ES_SMALL. */
#ifdef ES_SMALL
#define ES_INLINE static inline
#define ES_UNROLL
#else
#define ES_INLINE static inline __attribute__((always_inline))
/* For short loops over an array that must stay in registers. */
#define ES_UNROLL _Pragma("GCC unroll 24")
#endif

/* Asks for a cache line that will soon be needed. */
#ifdef __wasm__
#define ES_PREFETCH(address) (void)(address)
#else
#define ES_PREFETCH(address) __builtin_prefetch(address, 0, 2)
#endif

/* Exchanges the bits of `b` under `mask` with those of `a` that lie `distance` higher. */
#define SWAP_BITS(type, a, b, distance, mask)              \
  do {                                                     \
    const type moved = ((a) >> (distance) ^ (b)) & (mask); \
    (b) ^= moved;                                          \
    (a) ^= moved << (distance);                            \
  } while (0)

/* `size` is a constant, so on a little-endian processor each of these is one instruction. */
ES_INLINE uint64_t load_number(const uint8_t *from, size_t size) {
  uint64_t value = 0;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  memcpy(&value, from, size);
#else
  while (size-- > 0) value = value << 8 | from[size];
#endif
  return value;
}

ES_INLINE void store_number(uint8_t *to, uint64_t value, size_t size) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  memcpy(to, &value, size);
#else
  for (; size-- > 0; value >>= 8) *to++ = (uint8_t)value;
#endif
}

ES_INLINE uint32_t load32(const uint8_t *from) { return (uint32_t)load_number(from, 4); }
ES_INLINE uint64_t load64(const uint8_t *from) { return load_number(from, 8); }
ES_INLINE void store32(uint8_t *to, uint32_t value) { store_number(to, value, 4); }
ES_INLINE void store64(uint8_t *to, uint64_t value) { store_number(to, value, 8); }

#endif
