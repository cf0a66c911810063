/* Runs a cipher's rounds, as ctr_lanes.h describes them, on one block. */
ES_INLINE void encrypt_block(const round_keys *keys, uint8_t *bytes) {
  lanes x[1][WORDS];
  ES_UNROLL for (size_t i = 0; i < WORDS; i++) x[0][i] = load_word(bytes + i * sizeof(word));
  run_rounds(x, 1, keys, 0);
  ES_UNROLL for (size_t i = 0; i < WORDS; i++) store_number(bytes + i * sizeof(word), x[0][i], sizeof(word));
}
