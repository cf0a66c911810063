#include "ascon.h"

void es_ascon_single(es_job *job, bool opening) {
  run_group(&job, 1, opening);
  es_wipe_stack(SPILL_BYTES);
}

static void run_each(const es_batch *batch) {
  for (size_t i = 0; i < batch->count; i++) {
    if (es_is_due(batch, &batch->jobs[i])) es_ascon_single(&batch->jobs[i], batch->opening);
  }
}

const es_kernel es_kernels_ascon_aead128[] = {ES_SIMD_PATHS(ES_LIST_KERNEL, es_ascon){0, run_each}};
