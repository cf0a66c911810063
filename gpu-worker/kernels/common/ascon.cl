// Ascon-AEAD128 (NIST SP 800-232), written once for both shapes. A shape supplies `limb`, a 64-bit
// word of each message that it holds, and `load_pair` and `store_pair` for the two limbs of a row.

typedef struct {
  limb s[5];
} ascon_state;

#define EACH_LIMB(i) _Pragma("unroll") for (uint i = 0; i < 5; i++)

// All ones in the lanes where a condition on lengths holds.
#define LIMB_WHERE(condition) ((condition) ? (limb)~0UL : (limb)0)

INLINE limb ascon_diffuse(limb x, uint near, uint far) {
  const limb both = x ^ (x >> (far - near) | x << (64 - (far - near)));
  return x ^ (both >> near | both << (64 - near));
}

INLINE ascon_state ascon_permute(ascon_state x, uint rounds) {
#pragma unroll 2
  for (uint round = 12 - rounds; round < 12; round++) {
    const limb a[5] = {x.s[0] ^ x.s[4], x.s[1], x.s[2] ^ (ulong)(0xf0 - 0x0f * round) ^ x.s[1], x.s[3],
                       x.s[4] ^ x.s[3]};
    limb b[5];
    EACH_LIMB (i) b[i] = a[i] ^ (~a[(i + 1) % 5] & a[(i + 2) % 5]);
    x.s[0] = ascon_diffuse(b[0] ^ b[4], 19, 28);
    x.s[1] = ascon_diffuse(b[1] ^ b[0], 39, 61);
    x.s[2] = ascon_diffuse(~b[2], 1, 6);
    x.s[3] = ascon_diffuse(b[3] ^ b[2], 10, 17);
    x.s[4] = ascon_diffuse(b[4], 7, 41);
  }
  return x;
}

// Takes in a row of a string of `size` bytes, with `rows_left` to follow. Text is also replaced.
INLINE ascon_state ascon_absorb(ascon_state x, const group* g, uint row, limb size, uint rows_left,
                                bool is_text, bool opening) {
  limb kept_low = ~0UL, kept_high = ~0UL, pad_low = 0, pad_high = 0;
  if (rows_left == 0) {
    const limb one = (limb)1 << (size & 7) * 8, in_high = LIMB_WHERE((size & 8) != 0);
    pad_low = one & ~in_high, pad_high = one & in_high;
    kept_low = pad_low - 1, kept_high = (one - 1) & in_high;
  }
  const limb_pair input = load_pair(g, row);
  limb low = input.lo, high = input.hi;
  if (is_text) {
    store_pair(g, row, low ^ x.s[0], high ^ x.s[1]);
    if (opening) low ^= x.s[0], high ^= x.s[1];
  }
  x.s[0] ^= (low & kept_low) | pad_low;
  x.s[1] ^= (high & kept_high) | pad_high;
  return x;
}

INLINE ascon_state ascon_choose(limb first, ascon_state x, ascon_state y) {
  EACH_LIMB (i) x.s[i] = (x.s[i] & first) | (y.s[i] & ~first);
  return x;
}

INLINE void run_ascon(const group* g, bool opening) {
  const limb_pair key = load_pair(g, KEY_ROW), nonce = load_pair(g, NONCE_ROW);
  const limb both_sizes = load_pair(g, HEADER_ROW).lo;
  const limb ad_size = both_sizes >> 32 * HEADER_AD_SIZE & 0xffffffffUL;
  const limb text_size = both_sizes >> 32 * HEADER_TEXT_SIZE & 0xffffffffUL;

  const ascon_state initial = {{(limb)0x00001000808c0001UL, key.lo, key.hi, nonce.lo, nonce.hi}};
  ascon_state x = ascon_permute(initial, 12);
  x.s[3] ^= key.lo, x.s[4] ^= key.hi;

  for (uint row = FIRST_AD_ROW, left = g->ad_rows; left-- > 0; row++) {
    const limb active = LIMB_WHERE(ad_size / (ulong)BLOCK_BYTES >= (ulong)left) & LIMB_WHERE(ad_size != 0);
    x = ascon_choose(active, ascon_permute(ascon_absorb(x, g, row, ad_size, left, false, false), 8), x);
  }
  x.s[4] ^= 1UL << 63;

  uint row = first_text_row(g);
  for (uint left = g->text_rows - 1; left > 0; left--, row++) {
    const limb active = LIMB_WHERE(text_size / (ulong)BLOCK_BYTES >= (ulong)left);
    x = ascon_choose(active, ascon_permute(ascon_absorb(x, g, row, text_size, left, true, opening), 8), x);
  }
  x = ascon_absorb(x, g, row, text_size, 0, true, opening);

  x.s[2] ^= key.lo, x.s[3] ^= key.hi;
  x = ascon_permute(x, 12);
  const limb_pair tag = load_pair(g, TAG_ROW);  // zeros when sealing
  store_pair(g, TAG_ROW, tag.lo ^ x.s[3] ^ key.lo, tag.hi ^ x.s[4] ^ key.hi);
  for (uint lane = 0; lane < LIMB_LANES; lane++) {
    const uint4 difference = row_at(g, TAG_ROW)[lane];
    give_verdict(g, lane, opening && (difference.x | difference.y | difference.z | difference.w) != 0);
  }
}
