/* Deals a batch's jobs into groups of like length, so that lanes that move in step seldom idle. */
#ifndef EDGESEAL_SCHEDULE_H
#define EDGESEAL_SCHEDULE_H

#include "kernel.h"

/* Jobs are sorted a window at a time, which bounds the stack. */
enum { ES_WINDOW = 8192, ES_LENGTH_CLASSES = 256 };

typedef struct {
  const es_batch *batch;
  size_t window; /* the window's first job */
  size_t sorted; /* the job after its last */
  unsigned top;  /* no class above this has jobs left */
  /* One list for each class. A link is a place in the window plus one, and 0 ends a list. */
  uint16_t heads[ES_LENGTH_CLASSES];
  uint16_t links[ES_WINDOW];
} es_schedule;

void es_start_schedule(es_schedule *schedule, const es_batch *batch);

/* Fills `group` with up to `lanes` jobs, longest first. Returns how many: 0 when none is left. */
size_t es_next_group(es_schedule *schedule, es_job **group, size_t lanes);

#endif
