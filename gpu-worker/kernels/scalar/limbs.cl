// Ascon's 64-bit words, of one message.

#define LIMB_LANES 1
typedef ulong limb;
typedef ulong2 limb_pair;

INLINE limb_pair load_pair(const group* g, uint row) { return as_ulong2(*row_at(g, row)); }
INLINE void store_pair(const group* g, uint row, limb low, limb high) {
  *row_at(g, row) = as_uint4((ulong2)(low, high));
}
