// For shapes in which a work-item serves one message: a mask is all ones or zero.

INLINE block zero_block(void) { return 0; }
INLINE block xor_blocks(block x, block y) { return x ^ y; }
INLINE block choose(mask first, block x, block y) { return first ? x : y; }

INLINE sizes load_sizes(const group* g, uint size_field) { return header_of(g, 0)[size_field]; }
INLINE mask longer_than(sizes size, uint bytes) { return size > bytes ? EVERY_MESSAGE : 0; }
INLINE mask ends_short(sizes size) { return size % BLOCK_BYTES ? EVERY_MESSAGE : 0; }
