// A work-item holds one message, and its view of the group starts at its own lane. Neighbouring
// work-items touch neighbouring blocks, so every access to global memory is coalesced.

typedef uint4 block;
typedef uint sizes;

// False for a work-item past the end of the launch or of its group.
INLINE bool view_lane(group* g, global uint4* buffer, uint groups) {
  const uint index = get_global_id(0) / GROUP_LANES, lane = get_global_id(0) % GROUP_LANES;
  if (index >= groups) return false;
  *g = group_at(buffer, index);
  if (lane >= g->lanes) return false;
  *g = lanes_of(*g, lane, 1);
  return true;
}

INLINE block load_row(const group* g, uint row) { return *row_at(g, row); }
INLINE void xor_into_row(const group* g, uint row, block x) { *row_at(g, row) ^= x; }
INLINE void pad_row(const group* g, uint row, uint size_field) {
  pad_block(row_at(g, row), header_of(g, 0)[size_field]);
}
INLINE void give_verdicts(const group* g, mask forged) { give_verdict(g, 0, forged); }

#define nonzero(cipher, x) ((x).s0 | (x).s1 | (x).s2 | (x).s3)

#include "../common/one_message.cl"
