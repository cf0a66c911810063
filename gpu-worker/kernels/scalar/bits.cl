// Moving bits within 32-bit words. The macros also take vectors.

typedef uint word;

#define ROTATE_RIGHT(x, n) ((x) >> (n) | (x) << (32 - (n)))

// Rotates every field of `width` bits (4, 8 or 16) to the right.
#define FIELDS_LOW(width, n) (((1u << ((width) - (n))) - 1) * (0xffffffffu / ((1u << (width)) - 1)))
#define ROTATE_FIELDS_RIGHT(x, width, n) \
  (((x) >> (n)&FIELDS_LOW(width, n)) | ((x) << ((width) - (n)) & ~FIELDS_LOW(width, n)))

// Swaps the bits that `low_bits` selects with those `distance` above them.
#define SWAP_BITS(x, distance, low_bits) \
  ((x) ^ (((x) ^ (x) >> (distance)) & (low_bits)) * ((1u << (distance)) + 1))

// Trades the index of a word for the index of a bit in its nibble. It is its own inverse.
INLINE uint4 transpose_nibbles(uint4 x) {
  const uint2 ones = (x.even >> 1 ^ x.odd) & 0x55555555;
  x.even ^= ones << 1;
  x.odd ^= ones;
  const uint2 twos = (x.lo >> 2 ^ x.hi) & 0x33333333;
  return (uint4)(x.lo ^ twos << 2, x.hi ^ twos);
}
