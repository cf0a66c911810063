/* GHASH by way of POLYVAL, as in appendix A of RFC 8452: with its bytes reversed, a block is a polynomial
 * in the usual bit order, and a product is reduced by Montgomery's method. The includer defines:
 *
 *   reverse(b), swap_halves(b)
 *   multiply_low(a, b), multiply_high(a, b)  the carry-less product of the two low, or high, halves
 *   multiply_by_modulus(a)                   multiply_low by MODULUS
 *   AT_ONCE                                  how many blocks share one reduction */

/* Karatsuba's three terms, or the sums of several products' terms. */
typedef struct {
  block low, middle, high;
} product;

ES_INLINE block sum_halves(block b) { return block_xor(b, swap_halves(b)); }

ES_INLINE void add_product(product *sum, block a, block b) {
  sum->low = block_xor(sum->low, multiply_low(a, b));
  sum->middle = block_xor(sum->middle, multiply_low(sum_halves(a), sum_halves(b)));
  sum->high = block_xor(sum->high, multiply_high(a, b));
}

ES_INLINE block fold(block b) { return block_xor(swap_halves(b), multiply_by_modulus(b)); }

ES_INLINE block reduce(const product *p) {
  const block middle = block_xor(p->middle, block_xor(p->low, p->high));
  return block_xor(fold(block_xor(fold(p->low), middle)), p->high);
}

static block multiply(block a, block b) {
  product p = {{0, 0}, {0, 0}, {0, 0}};
  add_product(&p, a, b);
  return reduce(&p);
}

static block absorb(block state, block key, const uint8_t *string, uint32_t size) {
  if (AT_ONCE > 1 && size >= 32 * AT_ONCE) {
    block powers[AT_ONCE] = {key};
    for (size_t i = 1; i < AT_ONCE; i++) powers[i] = multiply(powers[i - 1], key);
    while (size >= 16 * AT_ONCE) {
      product sum = {{0, 0}, {0, 0}, {0, 0}};
      /* The state comes last, so that the other products need not wait for it. */
      ES_UNROLL for (size_t i = 1; i < AT_ONCE; i++) {
        add_product(&sum, reverse(block_load(string + 16 * i)), powers[AT_ONCE - 1 - i]);
      }
      add_product(&sum, block_xor(state, reverse(block_load(string))), powers[AT_ONCE - 1]);
      state = reduce(&sum);
      string += sizeof powers, size -= sizeof powers;
    }
  }
  while (size > 0) {
    const uint8_t part = size < 16 ? (uint8_t)size : 16;
    state = multiply(block_xor(state, reverse(block_load_part(string, part))), key);
    string += part, size -= part;
  }
  return state;
}

ES_INLINE void ghash(uint8_t hash[16], const uint8_t key_bytes[16], const uint8_t *ad, uint32_t ad_size,
                     const uint8_t *text, uint32_t text_size) {
  const block reversed = reverse(block_load(key_bytes));
  const uint64_t low = block_low(reversed), high = block_high(reversed), overflow = 0 - (high >> 63);
  const block key = {low << 1 ^ (overflow & 1), (high << 1 | low >> 63) ^ (overflow & MODULUS)};
  const block state = absorb(absorb((block){0, 0}, key, ad, ad_size), key, text, text_size);
  const block lengths = {8 * (uint64_t)text_size, 8 * (uint64_t)ad_size};
  block_store(hash, reverse(multiply(block_xor(state, lengths), key)));
}
