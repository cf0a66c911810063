#include "bytes.h"
#include "kernel.h"

void es_wipe(void *secret, size_t size) {
  memset(secret, 0, size);
  __asm__ volatile("" : : "r"(secret) : "memory");
}

void es_wipe_stack(size_t depth) {
  uint8_t spills[ES_DEEPEST_WIPE];
  es_wipe(spills + sizeof spills - depth, depth);
}

void es_reject_if(uint64_t difference, es_job *job, size_t size) {
  if (difference == 0) return;
  job->status = ES_FORGED;
  if (size > 0) memset(job->output, 0, size);
}
