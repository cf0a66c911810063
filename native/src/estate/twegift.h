/* TweGIFT, fixsliced (Adomnicai, Najm and Peyrin, CHES 2020).
 *
 * Slice b is bit b of the 32 nibbles. A round's permutation takes nibble n, whose lowest two bits
 * are the digit d, to n / 4 + 8 * ((b - d) mod 4). Here slice 3 never moves. Instead the bits of a
 * place change their meaning from round to round, and the other slices only add to the digit,
 * wherever it then lies. Five rounds bring every bit back, so a round has one of five phases:
 *
 *   phase                              0    1    2    3    4
 *   the digit's bits in a place        1,0  3,2  0,4  2,1  4,3
 *   what slices 0, 1 and 2 add to it   3,2,1 in the first three, then 1,2,3
 *
 * Slice 3 is kept inverted and slice 1 leaves the S-box inverted, which saves its NOT; the round
 * keys make up for both. */
#ifndef EDGESEAL_TWEGIFT_H
#define EDGESEAL_TWEGIFT_H

#include "estate.h"

enum { GIFT_ROUNDS = 40, GIFT_PHASES = 5 };

#define ROTATE5(n, by) (((n) >> (by) % 5 | (n) << (5 - (by) % 5)) & 31)

/* After round r (from 0), nibble NIBBLE_AT(p, r) is at place p. */
#define INVERTED_BITS(r) ((int)((0x03 | 0x0f << 5 | 0x1e << 10 | 0x18L << 15) >> 5 * ((r) % 5) & 31))
#define NIBBLE_AT(p, r) ROTATE5((p) ^ INVERTED_BITS(r), 2 * ((r) + 1))

/* What round r adds to slice 3: its six-bit constant, and a one in the top nibble. */
#define ROUND_WORD(constant) (UINT32_C(0x80000000) | (constant))
/* clang-format off */
#define EACH_ROUND(F)                                                                                    \
  F(0, 0x01), F(1, 0x03), F(2, 0x07), F(3, 0x0f), F(4, 0x1f), F(5, 0x3e), F(6, 0x3d), F(7, 0x3b),         \
  F(8, 0x37), F(9, 0x2f), F(10, 0x1e), F(11, 0x3c), F(12, 0x39), F(13, 0x33), F(14, 0x27), F(15, 0x0e),   \
  F(16, 0x1d), F(17, 0x3a), F(18, 0x35), F(19, 0x2b), F(20, 0x16), F(21, 0x2c), F(22, 0x18), F(23, 0x30), \
  F(24, 0x21), F(25, 0x02), F(26, 0x05), F(27, 0x0b), F(28, 0x17), F(29, 0x2e), F(30, 0x1c), F(31, 0x38), \
  F(32, 0x31), F(33, 0x23), F(34, 0x06), F(35, 0x0d), F(36, 0x1b), F(37, 0x36), F(38, 0x2d), F(39, 0x1a)
/* clang-format on */

/* By round; by slice, 1 or 2; for the even and the odd places. */
extern const uint8_t es_twegift_key_sources[GIFT_ROUNDS][2][2][16];
extern const uint8_t es_twegift_constant_planes[GIFT_ROUNDS][2][16];

/* The S-box on the slices q[0] to q[3]. The designers' x2 takes x0 | x1, which is the same but four
 * gates deeper. */
#define GIFT_SBOX(type, q)                      \
  do {                                          \
    const type x1 = (q)[1] ^ ((q)[0] & (q)[2]); \
    const type x0 = (q)[0] ^ (x1 & ~(q)[3]);    \
    const type x2 = (q)[2] ^ ((q)[0] | (q)[1]); \
    (q)[0] = (q)[3] ^ x2;                       \
    (q)[1] = x1 ^ (q)[0];                       \
    (q)[2] = x2 ^ (x0 & ~(q)[1]);               \
    (q)[3] = x0;                                \
  } while (0)

#endif
