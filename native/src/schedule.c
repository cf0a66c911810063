#include "schedule.h"

#include "bytes.h"

/* A class is a job's cost in blocks as a small floating-point number: exact below 2 * STEPS, and
 * STEPS classes to each doubling above. */
enum { STEP_BITS = 4, STEPS = 1 << STEP_BITS };

static unsigned class_of(const es_job *job) {
  const uint32_t cost =
      (uint32_t)(((uint64_t)job->ad_size + 15) / 16 + ((uint64_t)job->input_size + 15) / 16 * 2);
  const unsigned exponent = 31 - STEP_BITS - (unsigned)__builtin_clz(cost | STEPS);
  const unsigned length_class = exponent * STEPS + (cost >> exponent);
  return length_class < ES_LENGTH_CLASSES ? length_class : ES_LENGTH_CLASSES - 1;
}

static void sort_next_window(es_schedule *schedule) {
  const es_batch batch = *schedule->batch;
  const size_t left = batch.count - schedule->sorted, count = left < ES_WINDOW ? left : ES_WINDOW;
  const es_job *jobs = batch.jobs + schedule->sorted;
  schedule->window = schedule->sorted;
  schedule->sorted += count;
  unsigned top = 0;
  /* Backwards, so that each list runs forwards through memory. */
  for (size_t i = count; i-- > 0;) {
    if (!es_is_due(&batch, &jobs[i])) continue;
    const unsigned length_class = class_of(&jobs[i]);
    schedule->links[i] = schedule->heads[length_class];
    schedule->heads[length_class] = (uint16_t)(i + 1);
    if (length_class > top) top = length_class;
  }
  schedule->top = top;
}

void es_start_schedule(es_schedule *schedule, const es_batch *batch) {
  schedule->batch = batch;
  schedule->sorted = 0;
  memset(schedule->heads, 0, sizeof schedule->heads);
  sort_next_window(schedule);
}

/* Moves `top` to the longest class that has jobs left. Returns false if none has. */
static bool find_longest(es_schedule *schedule) {
  while (schedule->top > 0 && schedule->heads[schedule->top] == 0) schedule->top--;
  return schedule->heads[schedule->top] != 0;
}

size_t es_next_group(es_schedule *schedule, es_job **group, size_t lanes) {
  while (!find_longest(schedule)) {
    if (schedule->sorted == schedule->batch->count) return 0;
    sort_next_window(schedule);
  }
  /* A long job takes along none under a quarter of its length: a kernel may have a quicker way to
   * run a group of few. */
  const unsigned shortest = schedule->top > 4 * STEPS ? schedule->top - 2 * STEPS : 0;
  es_job *window = schedule->batch->jobs + schedule->window;
  size_t count = 0;
  do {
    unsigned link = schedule->heads[schedule->top];
    for (; link != 0 && count < lanes; link = schedule->links[link - 1]) group[count++] = &window[link - 1];
    schedule->heads[schedule->top] = (uint16_t)link;
  } while (count < lanes && find_longest(schedule) && schedule->top >= shortest);
  return count;
}
