#include "packed.h"

#include "bytes.h"
#include "kernel.h"

/* Jobs in one call to the core: enough to fill the widest lanes many times, few enough for the stack. */
enum { WINDOW = 512, HEADER_SIZE = 10 };

typedef struct {
  uint8_t *at;
  uint32_t left;
} reader;

static uint8_t *take(reader *from, uint64_t size) {
  if (size > from->left) return NULL;
  from->at += size;
  from->left -= (uint32_t)size;
  return from->at - size;
}

static bool take_job(es_job *job, reader *headers, reader *slots, bool opening) {
  const uint8_t *header = take(headers, HEADER_SIZE);
  const es_suite *suite = header ? es_suite_by_id(header[8]) : NULL;
  if (suite == NULL) return false;
  job->suite = suite->id;
  job->ad_size = load32(header);
  job->input_size = load32(header + 4);
  const uint8_t nonce_size = header[9];
  job->nonce_size = nonce_size > 0 ? nonce_size : ES_EMPTY_NONCE;
  job->key = take(headers, (uint64_t)suite->key_size + nonce_size + job->ad_size);
  uint8_t *slot = take(slots, 1 + (uint64_t)job->input_size + (opening ? 0 : suite->tag_size));
  if (job->key == NULL || slot == NULL) return false;
  job->nonce = job->key + suite->key_size;
  job->ad = job->nonce + nonce_size;
  job->input = job->output = slot + 1;
  return true;
}

bool es_packed_jobs(uint8_t *arena, uint32_t headers_size, uint32_t slots_size, bool opening) {
  reader headers = {arena, headers_size}, slots = {arena + headers_size, slots_size};
  es_job jobs[WINDOW];
  bool sound = true;
  while (sound && headers.left > 0) {
    size_t count = 0;
    while (count < WINDOW && headers.left > 0 && (sound = take_job(&jobs[count], &headers, &slots, opening)))
      count++;
    (opening ? es_open_batch : es_seal_batch)(jobs, count);
    for (size_t i = 0; i < count; i++) jobs[i].output[-1] = jobs[i].status;
  }
  es_wipe(arena, headers_size);
  return sound && slots.left == 0;
}

/* `shared` has what the run's jobs have in common. */
static bool run_body(const es_job *shared, reader body, bool opening, uint8_t tag_size, uint64_t counter) {
  es_job jobs[WINDOW];
  uint8_t nonces[WINDOW][ES_MAX_NONCE_SIZE];
  while (body.left > 0) {
    size_t count = 0;
    for (; count < WINDOW && body.left > 0; count++) {
      const uint8_t *size_field = take(&body, 4);
      if (size_field == NULL) return false;
      const uint32_t size = load32(size_field);
      es_job *job = &jobs[count];
      *job = *shared;
      job->input = job->output = take(&body, size);
      if (job->input == NULL || size < tag_size) return false;
      job->input_size = opening ? size : size - tag_size;
      job->nonce = nonces[count];
      store64(nonces[count], counter++);
      store64(nonces[count] + 8, 0);
    }
    (opening ? es_open_batch : es_seal_batch)(jobs, count);
    for (size_t i = 0; i < count; i++)
      if (jobs[i].status != ES_OK) return false;
  }
  return true;
}

bool es_packed_run(uint8_t *arena, uint32_t prefix_size, uint32_t body_size, bool opening, uint8_t suite_id,
                   uint64_t counter) {
  const es_suite *suite = es_suite_by_id(suite_id);
  bool done = false;
  if (suite != NULL && prefix_size >= suite->key_size) {
    const es_job shared = {.suite = suite_id,
                           .key = arena,
                           .ad = arena + suite->key_size,
                           .ad_size = prefix_size - suite->key_size};
    done = run_body(&shared, (reader){arena + prefix_size, body_size}, opening, suite->tag_size, counter);
  }
  es_wipe(arena, prefix_size);
  return done;
}
