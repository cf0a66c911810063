/* The twins of pipo.ts. */
#include "variants.h"

#define INLINE static inline __attribute__((always_inline))

static const uint8_t ROTATIONS[8] = {0, 7, 4, 3, 6, 5, 1, 2};
static uint8_t s_box[256];

INLINE void substitute_by_circuit(uint8_t x[8]) {
  const uint8_t a = x[5] ^ (x[6] & x[7]), b = x[4] ^ (x[3] & a), c = x[7] ^ b, d = x[6] ^ x[3], e = a ^ c;
  const uint8_t f = x[2] ^ (x[0] & x[1]), g = x[0] ^ (x[1] | f), h = x[1] ^ (f | g);
  x[0] = c ^ h;
  x[5] = b ^ (d & e) ^ g;
  x[6] = x[3] ^ (a | b) ^ ~f;
  const uint8_t m = d ^ (e & x[0]), u = x[0] ^ m, v = x[6] ^ e;
  x[1] = g ^ v;
  x[2] = ~f ^ u;
  x[3] = m ^ (x[5] | x[6]);
  x[4] = e ^ (x[3] | x[5]);
  x[7] = h ^ x[5] ^ (u & v);
}

INLINE void transpose(uint8_t to[8], const uint8_t from[8]) {
  LOOP(unsigned row = 0; row < 8; row++) {
    unsigned bits = 0;
    LOOP(unsigned column = 0; column < 8; column++) bits |= ((from[column] >> row) & 1u) << column;
    to[row] = bits;
  }
}

EXPORT("prepare") void prepare(void) {
  for (unsigned input = 0; input < sizeof s_box; input++) {
    uint8_t rows[8], columns[8] = {input};
    transpose(rows, columns);
    substitute_by_circuit(rows);
    transpose(columns, rows);
    s_box[input] = columns[0];
  }
}

/* Not inlined: 17 unrolled copies would take a browser long to compile. */
__attribute__((noinline)) static void substitute_by_table(uint8_t rows[8]) {
  uint8_t columns[8];
  transpose(columns, rows);
  LOOP(unsigned column = 0; column < 8; column++) columns[column] = s_box[columns[column]];
  transpose(rows, columns);
}

INLINE void encrypt(int by_table, const uint8_t *key, size_t key_size, uint8_t *blocks, size_t size) {
  const unsigned rounds = key_size == 16 ? 13 : 17;
  for (size_t at = 0; at < size; at += 8) {
    uint8_t rows[8];
    LOOP(unsigned row = 0; row < 8; row++) rows[row] = blocks[at + row] ^ key[row];
    LOOP(unsigned round = 1; round < 18; round++) {
      if (round > rounds) continue;
      if (by_table) {
        substitute_by_table(rows);
      } else {
        substitute_by_circuit(rows);
      }
      const uint8_t *piece = key + ((8 * round) & (key_size - 1));
      LOOP(unsigned row = 0; row < 8; row++) {
        rows[row] = __builtin_rotateleft8(rows[row], ROTATIONS[row]) ^ piece[row];
      }
      rows[0] ^= round;
    }
    memcpy(blocks + at, rows, sizeof rows);
  }
}

EXPORT("pipoCircuit") void pipo_circuit(const uint8_t *key, size_t key_size, uint8_t *blocks, size_t size) {
  encrypt(0, key, key_size, blocks, size);
}

EXPORT("pipoTable") void pipo_table(const uint8_t *key, size_t key_size, uint8_t *blocks, size_t size) {
  encrypt(1, key, key_size, blocks, size);
}
