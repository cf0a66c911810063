#include <stdlib.h>
#include <string.h>

#include "checks.h"

uint32_t random_below(uint32_t bound) {
  static uint64_t state = 20210311;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((state >> 32) * bound >> 32);
}

uint8_t *random_bytes(size_t size) {
  if (size == 0) return NULL;
  uint8_t *bytes = malloc(size);
  REQUIRE(bytes != NULL);
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_below(256);
  return bytes;
}

bool same_bytes(const uint8_t *a, const uint8_t *b, size_t size) {
  return size == 0 || memcmp(a, b, size) == 0;
}

message random_message(const es_suite *suite, uint32_t ad_size, uint32_t text_size) {
  message m = {.suite = suite, .ad_size = ad_size, .text_size = text_size};
  m.key = random_bytes(suite->key_size);
  m.nonce = random_bytes(suite->nonce_size);
  m.ad = random_bytes(ad_size);
  m.text = random_bytes(text_size);
  m.sealed = random_bytes(sealed_size(&m));
  m.opened = random_bytes(text_size);
  return m;
}

void resize_nonce(message *m, uint32_t size) {
  free(m->nonce);
  m->nonce = random_bytes(size);
  m->nonce_size = size > 0 ? size : ES_EMPTY_NONCE;
}

void free_messages(message *messages, size_t count) {
  for (message *m = messages; m < messages + count; m++) {
    free(m->key), free(m->nonce), free(m->ad), free(m->text), free(m->sealed), free(m->opened);
  }
}

uint32_t sealed_size(const message *m) { return m->text_size + m->suite->tag_size; }

enum { NO_STATUS = 99 };

es_job seal_job(const message *m) {
  return (es_job){m->sealed,  m->key,       m->nonce,     m->ad,     m->text,
                  m->ad_size, m->text_size, m->suite->id, NO_STATUS, m->nonce_size};
}

es_job open_job(const message *m) {
  return (es_job){m->opened,  m->key,         m->nonce,     m->ad,     m->sealed,
                  m->ad_size, sealed_size(m), m->suite->id, NO_STATUS, m->nonce_size};
}

static void run_all(const es_path *path, const message *messages, size_t count, bool opening) {
  es_job *jobs = calloc(count + 1, sizeof *jobs);
  REQUIRE(jobs != NULL);
  for (size_t i = 0; i < count; i++) jobs[i] = (opening ? open_job : seal_job)(&messages[i]);
  (opening ? es_open_batch_on : es_seal_batch_on)(path, jobs, count);
  for (size_t i = 0; i < count; i++) REQUIRE(jobs[i].status == ES_OK && jobs[i].key == messages[i].key);
  free(jobs);
}

void seal_all(const es_path *path, const message *messages, size_t count) {
  run_all(path, messages, count, false);
}

void open_all(const es_path *path, const message *messages, size_t count) {
  for (const message *m = messages; m < messages + count; m++) {
    for (size_t i = 0; i < m->text_size; i++) m->opened[i] = (uint8_t)~m->text[i];
  }
  run_all(path, messages, count, true);
  for (const message *m = messages; m < messages + count; m++)
    REQUIRE(same_bytes(m->opened, m->text, m->text_size));
}
