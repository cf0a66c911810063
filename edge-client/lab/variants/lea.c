/* The twins of lea.ts. WebAssembly is little-endian, as LEA's words are. */
#include "variants.h"

enum { ROUNDS = 24, BLOCK_SIZE = 16 };

static const uint32_t DELTA[4] = {0xc3efe9db, 0x44626b02, 0x79e27c8a, 0x78df30ec};

static inline uint32_t rotate(uint32_t word, unsigned bits) { return __builtin_rotateleft32(word, bits); }

static inline void next_key(uint32_t t[4], unsigned round) {
  const uint32_t delta = DELTA[round & 3];
  t[0] = rotate(t[0] + rotate(delta, round), 1);
  t[1] = rotate(t[1] + rotate(delta, round + 1), 3);
  t[2] = rotate(t[2] + rotate(delta, round + 2), 6);
  t[3] = rotate(t[3] + rotate(delta, round + 3), 11);
}

static inline void mix(uint32_t x[4], const uint32_t t[4]) {
  const uint32_t first = x[0];
  x[0] = rotate((x[0] ^ t[0]) + (x[1] ^ t[1]), 9);
  x[1] = rotate((x[1] ^ t[2]) + (x[2] ^ t[1]), 27);
  x[2] = rotate((x[2] ^ t[3]) + (x[3] ^ t[1]), 29);
  x[3] = first;
}

EXPORT("leaStored") void lea_stored(const uint8_t *key, size_t key_size, uint8_t *blocks, size_t size) {
  (void)key_size;
  uint32_t t[4], keys[ROUNDS][4], x[4];
  memcpy(t, key, sizeof t);
  LOOP(unsigned round = 0; round < ROUNDS; round++) {
    next_key(t, round);
    memcpy(keys[round], t, sizeof t);
  }
  for (size_t at = 0; at < size; at += BLOCK_SIZE) {
    memcpy(x, blocks + at, sizeof x);
    LOOP(unsigned round = 0; round < ROUNDS; round++) mix(x, keys[round]);
    memcpy(blocks + at, x, sizeof x);
  }
}

EXPORT("leaOnTheFly") void lea_on_the_fly(const uint8_t *key, size_t key_size, uint8_t *blocks, size_t size) {
  (void)key_size;
  uint32_t t[4], x[4];
  for (size_t at = 0; at < size; at += BLOCK_SIZE) {
    /* `blocks` may overlap `key`, so the compiler cannot lift the schedule out of this loop. */
    memcpy(t, key, sizeof t);
    memcpy(x, blocks + at, sizeof x);
    LOOP(unsigned round = 0; round < ROUNDS; round++) {
      next_key(t, round);
      mix(x, t);
    }
    memcpy(blocks + at, x, sizeof x);
  }
}
