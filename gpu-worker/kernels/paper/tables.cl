// The tables and key schedules of the paper's kernels. They index memory by secrets.

// The ten tweaks that the mode uses are among these.
constant uchar TWEAK_CODES[16] = {0x00, 0xe1, 0xd2, 0x33, 0xb4, 0x55, 0x66, 0x87,
                                  0x78, 0x99, 0xaa, 0x4b, 0xcc, 0x2d, 0x1e, 0xff};

constant uchar GIFT_SBOX[16] = {1, 10, 4, 12, 6, 15, 3, 9, 2, 13, 11, 7, 5, 0, 8, 14};

INLINE uint rotate_left(uint x, uint n) { return x << n | x >> (32 - n) % 32; }

INLINE uint double_bytes(uint x) { return (x & 0x7f7f7f7f) << 1 ^ (x >> 7 & 0x01010101) * 0x1b; }

// SubBytes and MixColumns of a column that has `substituted` in row 0 and nothing else.
INLINE uint t_table_entry(uint substituted) {
  return double_bytes(substituted) * 0x01000001 ^ substituted * 0x01010100;
}

INLINE uint substitute_bytes(global const uchar* sbox, uint x) {
  return sbox[x & 255] | sbox[x >> 8 & 255] << 8 | sbox[x >> 16 & 255] << 16 | (uint)sbox[x >> 24] << 24;
}

INLINE uint4 aes_next_key(global const uchar* sbox, uint4 key, uint round) {
  key.s0 ^= substitute_bytes(sbox, rotate_left(key.s3, 24)) ^ AES_ROUND_CONSTANTS[round - 1];
  key.s1 ^= key.s0;
  key.s2 ^= key.s1;
  key.s3 ^= key.s2;
  return key;
}

// Bit n of a byte moves to bit 4n.
INLINE uint spread_to_nibbles(uint x) {
  x = (x & 0x0f) | (x & 0xf0) << 12;
  x = (x | x << 6) & 0x03030303;
  return (x | x << 3) & 0x11111111;
}

INLINE uint4 spread_word(uint x) {
  return (uint4)(spread_to_nibbles(x), spread_to_nibbles(x >> 8), spread_to_nibbles(x >> 16),
                 spread_to_nibbles(x >> 24));
}

// All that a round adds to the state, but for the tweak. Advances `key`.
INLINE uint4 gift_next_round_key(uint4* key, uint round) {
  const uint4 added = spread_word(key->s0) << 1 | spread_word(key->s2) << 2 |
                      spread_word(0x80000000 | GIFT_ROUND_CONSTANTS[round]) << 3;
  const uint low = key->s0 & 0xffff, high = key->s0 >> 16;
  *key = (uint4)(key->s123, ((low >> 12 | low << 4) & 0xffff) | (high >> 2 | high << 14) << 16);
  return added;
}

// The bit that GIFT's permutation moves to bit `to`.
INLINE uint gift_source_of(uint to) { return to / 4 % 8 * 16 + (to - to / 32) % 4 * 4 + to % 4; }
