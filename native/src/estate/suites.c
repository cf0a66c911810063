/* The three ESTATE suites. */
#include "estate.h"
#include "tweaes.h"

const uint8_t es_tweaes_masks[16][16] = TWEAK_MASKS(TWEAES_TWEAK_BYTE);

#define TWEGIFT_TWEAK_BYTE(j, codeword) \
  (((codeword) >> 2 * (j) % 8 & 1) | ((codeword) >> (2 * (j) + 1) % 8 & 1) << 4)
const uint8_t es_twegift_masks[16][16] = TWEAK_MASKS(TWEGIFT_TWEAK_BYTE);

#ifndef ES_VECTOR_WASM
static void tweaes(const es_batch *batch) {
  estate_run_each(batch, es_tweaes_single_portable, full_mode(batch));
}

static void sestate(const es_batch *batch) {
  estate_run_each(batch, es_tweaes_single_portable, six_round_mode(batch));
}

static void twegift(const es_batch *batch) {
  estate_run_each(batch, es_twegift_single_portable, full_mode(batch));
}
#endif

const es_kernel es_kernels_estate_tweaes[] = ES_KERNELS(es_tweaes, tweaes);
const es_kernel es_kernels_sestate_tweaes[] = ES_KERNELS(es_sestate, sestate);
const es_kernel es_kernels_estate_twegift[] = ES_KERNELS(es_twegift, twegift);
