/* TweGIFT in plain C, on two blocks at once. A slice is a word of 32 cells, each a bit of the first
 * block and a bit of the second. Place p is cell CELL_OF(p): that is the order that four swaps give. */
#include "twegift.h"

#define CELL_OF(place) ROTATE5(place, 4)

typedef struct {
  uint64_t round[GIFT_ROUNDS][2]; /* for slices 1 and 2 */
} round_keys;

ES_INLINE block enter(block b) { return b; }
ES_INLINE block leave(block b) { return b; }

/* The bits of a word whose numbers have bit i clear. Bits 1 to 5 of that number are the cell's. */
static const uint64_t with_clear_bit[6] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                           0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

/* Turns the halves of two blocks into four slices, and back. */
ES_INLINE void transpose(uint64_t q[4]) {
  SWAP_BITS(uint64_t, q[0], q[1], 1, with_clear_bit[0]);
  SWAP_BITS(uint64_t, q[2], q[3], 1, with_clear_bit[0]);
  SWAP_BITS(uint64_t, q[0], q[2], 2, with_clear_bit[1]);
  SWAP_BITS(uint64_t, q[1], q[3], 2, with_clear_bit[1]);
}

/* Rotates each field of `width` bits to the left. */
ES_INLINE uint64_t rotate_fields(uint64_t word, int width, int by) {
  if (width == 64) return word << by | word >> (64 - by);
  const uint64_t wrapped = UINT64_MAX / (UINT64_MAX >> (64 - width)) * ((UINT64_C(1) << by) - 1);
  return (word << by & ~wrapped) | (word >> (width - by) & wrapped);
}

/* Moves cell n to where nibble n is after a round of this phase. */
ES_INLINE uint64_t arrange(uint64_t cells, int phase) {
  const int turn = (2 * phase + 3) % 5, inverted = CELL_OF(INVERTED_BITS(phase));
  ES_UNROLL for (int step = 1; step < 5; step++) {
    const int i = 1 + step * turn % 5;
    if (i != 1) SWAP_BITS(uint64_t, cells, cells, (1 << i) - 2, with_clear_bit[i] & ~with_clear_bit[1]);
  }
  ES_UNROLL for (int i = 0; i < 5; i++) {
    if (inverted >> i & 1) cells = rotate_fields(cells, 4 << i, 2 << i);
  }
  return cells;
}

/* Puts bit n of a 32-bit word in the first bit of cell n. */
static uint64_t spread(uint64_t word) {
  for (int i = 4; i >= 0; i--) word = (word | word << (1 << i)) & with_clear_bit[i];
  return word;
}

static void expand_key(round_keys *keys, block key) {
  const uint64_t low = with_clear_bit[5], first = with_clear_bit[0];
  uint64_t w0 = spread(key.low & low), w1 = spread(key.low >> 32);
  uint64_t w2 = spread(key.high & low), w3 = spread(key.high >> 32);
  for (int r = 0; r < GIFT_ROUNDS; r += GIFT_PHASES) {
    ES_UNROLL for (int phase = 0; phase < GIFT_PHASES; phase++) {
      const uint64_t both = arrange(w0 | w2 << 1, phase), u = both & ~first;
      /* Not v | v << 1: GCC makes that a product, which takes variable time without a multiplier. */
      keys->round[r + phase][0] = ~((both & first) | (both << 1 & ~first));
      keys->round[r + phase][1] = u | u >> 1;
      const uint64_t rotated =
          (rotate_fields(w0, 32, 32 - 2 * 12) & low) | (rotate_fields(w0, 32, 32 - 2 * 2) & ~low);
      w0 = w1, w1 = w2, w2 = w3, w3 = rotated;
    }
  }
}

#define PLACE_OF(n, r) (ROTATE5(n, 3 * ((r) + 1)) ^ INVERTED_BITS(r))
#define PLACED_BIT(word, n, r) (UINT64_C(3) * ((word) >> (n)&1) << 2 * CELL_OF(PLACE_OF(n, r)))
#define PLACED_BITS(w, r)                                                                  \
  (PLACED_BIT(w, 0, r) | PLACED_BIT(w, 1, r) | PLACED_BIT(w, 2, r) | PLACED_BIT(w, 3, r) | \
   PLACED_BIT(w, 4, r) | PLACED_BIT(w, 5, r) | PLACED_BIT(w, 31, r))
#define INVERTED_CONSTANT(r, constant) (~PLACED_BITS(ROUND_WORD(constant), r))
static const uint64_t constants[GIFT_ROUNDS] = {EACH_ROUND(INVERTED_CONSTANT)};

ES_INLINE uint64_t add_to_digit(uint64_t slice, int phase, int amount) {
  if (phase != 4) {
    const int unit = phase == 0 ? 4 : phase == 1 ? 16 : phase == 2 ? 2 : 8;
    return rotate_fields(slice, 4 * unit, amount * unit);
  }
  /* The digit's low bit chooses the half of the word, and its high bit one of two neighbouring cells. */
  if (amount == 2) return rotate_fields(slice, 4, 2);
  SWAP_BITS(uint64_t, slice, slice, 2,
            with_clear_bit[1] & (amount == 1 ? ~with_clear_bit[5] : with_clear_bit[5]));
  return rotate_fields(slice, 64, 32);
}

#define HAS_ENCRYPT_PAIR
ES_NOINLINE block encrypt_pair(const round_keys *keys, block b, unsigned tweak, block *stream) {
  /* The mask's halves are alike, and lie in slice 0. */
  const uint64_t half = load64(es_twegift_masks[tweak]), mask = half | half << 2;
  uint64_t q[4] = {b.low, stream->low, b.high, stream->high};
  transpose(q);
  q[3] = ~q[3];
  for (int r = 0; r < GIFT_ROUNDS; r += GIFT_PHASES) {
    if (r > 0) q[0] ^= mask;
    ES_UNROLL for (int phase = 0; phase < GIFT_PHASES; phase++) {
      GIFT_SBOX(uint64_t, q);
      q[0] = add_to_digit(q[0], phase, phase < 3 ? 3 : 1);
      q[1] = add_to_digit(q[1], phase, 2) ^ keys->round[r + phase][0];
      q[2] = add_to_digit(q[2], phase, phase < 3 ? 1 : 3) ^ keys->round[r + phase][1];
      q[3] ^= constants[r + phase];
    }
  }
  q[3] = ~q[3];
  transpose(q);
  *stream = (block){q[1], q[3]};
  return (block){q[0], q[2]};
}

ES_NOINLINE block encrypt(const round_keys *keys, block b, unsigned tweak) {
  block unused = {0, 0};
  return encrypt_pair(keys, b, tweak, &unused);
}

#include "single.h"

void es_twegift_single_portable(es_job *job, estate_mode mode) { run_single(job, mode); }
