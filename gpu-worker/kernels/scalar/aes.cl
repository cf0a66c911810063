// TweAES on one message, bitsliced in four words. Byte r of word b is row r of the state: its low
// nibble holds bit b of the four columns, and its high nibble bit b + 4.

INLINE uint4 aes_substitute(uint4 x) {
  word bit[8] = {x.s0, x.s1, x.s2, x.s3, x.s0 >> 4, x.s1 >> 4, x.s2 >> 4, x.s3 >> 4};
  aes_sbox(bit);
  const uint4 low = (uint4)(bit[0], bit[1], bit[2], bit[3]), high = (uint4)(bit[4], bit[5], bit[6], bit[7]);
  return (low & 0x0f0f0f0f) | (high << 4 & 0xf0f0f0f0);
}

INLINE uint4 aes_shift_rows(uint4 x) {
  x = (x & 0x00ff00ff) | (x >> 1 & 0x77007700) | (x << 3 & 0x88008800);
  return (x & 0x0000ffff) | (x >> 2 & 0x33330000) | (x << 2 & 0xcccc0000);
}

INLINE uint4 aes_mix_columns(uint4 x) {
  const uint4 next = ROTATE_RIGHT(x, 8), pair = x ^ next;
  const uint top = pair.s3 >> 4 & 0x0f0f0f0f;  // doubling, modulo 0x11b
  const uint4 doubled =
      (uint4)((pair.s3 & 0x0f0f0f0f) << 4 ^ top << 4 ^ top, pair.s0 ^ top, pair.s1, pair.s2 ^ top);
  return doubled ^ next ^ ROTATE_RIGHT(pair, 16);
}

INLINE void aes_expand_key(uint4 keys[11], uint4 key) {
  const uint4 sbox_constant = transpose_nibbles((uint4)0x63636363);
  keys[0] = key = transpose_nibbles(key);
#pragma unroll
  for (uint round = 1; round <= 10; round++) {
    const uint4 mixed = aes_substitute(key) ^ sbox_constant;
    key ^= ROTATE_RIGHT(mixed, 8) >> 3 & 0x11111111;
    key ^= (uint4)AES_ROUND_CONSTANTS[round - 1] >> (uint4)(0, 1, 2, 3) & 0x11;
    key ^= key << 1 & 0xeeeeeeee;
    key ^= key << 2 & 0xcccccccc;
    keys[round] = key ^ sbox_constant;
  }
}

INLINE uint4 aes_encipher(const uint4 keys[11], uint4 x, uint code, bool six_rounds) {
  // Bit j of the code goes to row j mod 4 of column j div 4.
  const uint sliced_code = ((code & 15) * 0x204081 & 0x01010101) | ((code >> 4) * 0x408102 & 0x02020202);
  x = transpose_nibbles(x) ^ keys[0];
#pragma unroll
  for (uint round = 1; round <= 10; round++) {
    x = aes_shift_rows(aes_substitute(x));
    if (round == 10) break;
    x = aes_mix_columns(x);
    if (six_rounds && round == 6) break;
    x ^= keys[round];
    if (round % 2 == 0) x.s0 ^= sliced_code;
  }
  return transpose_nibbles(x ^ keys[10]);
}
