// The ESTATE mode, written once for every kernel shape. A shape supplies `block` (a cipher state
// for each message of a work-item), `sizes`, `cipher` and the functions on them that are used here.
// Branches and addresses depend on lengths and on the verdict alone.

INLINE block authenticate(const group* g, const cipher* c, sizes ad, sizes text) {
  const uint rows = g->ad_rows + g->text_rows;
  const bool sestate = g->suite == SUITE_SESTATE;
  block state = zero_block();
  for (uint step = 0; step <= rows; step++) {
    mask active = EVERY_MESSAGE;
    tweak t = {sestate ? 15 : 0, 0, 0};
    bool six_rounds = sestate;
    if (rows == 0) {  // the host keeps wholly empty messages in groups of their own
      t.base = 8;
      six_rounds = false;
    } else if (step == 0) {
      t.base |= 1;
    } else {
      const bool in_ad = step <= g->ad_rows;
      const uint rows_left = (in_ad ? g->ad_rows : rows) - step;
      const sizes size = in_ad ? ad : text;
      active = longer_than(size, rows_left * BLOCK_BYTES);
      if (rows_left == 0) {
        pad_row(g, NONCE_ROW + step, in_ad ? HEADER_AD_SIZE : HEADER_TEXT_SIZE);
        t.base = in_ad ? 2 : 4;
        t.plus_1 = ends_short(size);
        t.plus_4 = in_ad ? ~longer_than(text, 0) : 0;
        six_rounds = false;
      }
    }
    const block input = xor_blocks(state, load_row(g, NONCE_ROW + step));
    state = choose(active, encipher(c, input, t, six_rounds), state);
  }
  return state;
}

INLINE void apply_keystream(const group* g, const cipher* c, sizes text, block state) {
  const tweak none = {0, 0, 0};
  for (uint row = 0; row < g->text_rows; row++) {
    const mask active = longer_than(text, (g->text_rows - 1 - row) * BLOCK_BYTES);
    state = choose(active, encipher(c, state, none, false), state);
    xor_into_row(g, first_text_row(g) + row, state);
  }
}

INLINE void run_estate(const group* g, cipher* c, bool opening) {
  expand_key(c, g);
  const sizes ad = load_sizes(g, HEADER_AD_SIZE);
  const sizes text = load_sizes(g, HEADER_TEXT_SIZE);
  block tag = load_row(g, TAG_ROW);  // zeros when sealing
  mask forged = 0;
  // The same two passes in either order: a loop keeps one copy of each in the binary.
#pragma unroll 1
  for (uint pass = 0; pass < 2; pass++) {
    if (pass != opening) {
      apply_keystream(g, c, text, tag);
    } else {
      tag = xor_blocks(tag, authenticate(g, c, ad, text));
    }
  }
  if (opening) {
    forged = nonzero(c, tag);
  } else {
    xor_into_row(g, TAG_ROW, tag);
  }
  give_verdicts(g, forged);
}
