// Ascon's 64-bit words, of four messages. They are held in the order 0, 2, 1, 3, in which no word
// leaves its half of the register.

#define LIMB_LANES 4
typedef ulong4 limb;

typedef struct {
  limb lo, hi;
} limb_pair;

INLINE limb_pair load_pair(const group* g, uint row) {
  const ulong8 blocks = *(global const ulong8*)row_at(g, row);
  const limb_pair pair = {blocks.s0426, blocks.s1537};
  return pair;
}

INLINE void store_pair(const group* g, uint row, limb low, limb high) {
  *(global ulong8*)row_at(g, row) = ((ulong8)(low, high)).s04261537;
}
