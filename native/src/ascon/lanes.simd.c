#include "ascon.h"
#include "schedule.h"

ES_NOINLINE void run_groups(const es_batch *batch) {
  es_schedule schedule;
  es_start_schedule(&schedule, batch);
  es_job *group[LANES];
  for (size_t count = 0; (count = es_next_group(&schedule, group, LANES)) > 0;) {
    if (count == 1) {
      es_ascon_single(group[0], batch->opening);
    } else {
      run_group(group, count, batch->opening);
    }
  }
  es_wipe_stack(SPILL_BYTES);
  /* Not a tail call, which would wipe from above the schedule. */
  es_wipe(group, sizeof group);
}

void ES_FOR_PATH(es_ascon)(const es_batch *batch) {
  if (batch->count == 1) {
    es_ascon_single(batch->jobs, batch->opening);
  } else {
    run_groups(batch);
  }
}
