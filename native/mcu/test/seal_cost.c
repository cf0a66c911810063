/* What it costs to seal 80 bytes with 8 of associated data, under several keys and plaintexts. */
#include <edgeseal/cipher.h>

#include "board.h"

enum { TEXT_SIZE = 80, AD_SIZE = 8, SECRETS = 3, UNTOUCHED = 0xa5 };

static uint8_t key[ES_MAX_KEY_SIZE], header[ES_MAX_NONCE_SIZE], text[TEXT_SIZE + ES_MAX_TAG_SIZE];
static es_job job;

/* The first secret is all zeros. */
static void fill(uint8_t *bytes, size_t size, uint8_t secret) {
  for (uint8_t next = secret; size-- > 0; next = next * 5 + secret) *bytes++ = next;
}

void run(void) {
  volatile uint8_t *const limit = stack_limit(), *const top = __builtin_frame_address(0);
  volatile uint8_t *at = limit;
  while (at < top - 64) *at++ = UNTOUCHED;

  start_count();
  stop_count();
  job = (es_job){text, key, header, header, text, AD_SIZE, TEXT_SIZE, es_suite_at(0)->id, 0, 0};
  for (uint8_t secret = 0; secret < SECRETS; secret++) {
    fill(key, sizeof key, secret);
    fill(text, TEXT_SIZE, secret);
    start_count();
    es_seal_batch(&job, 1);
    stop_count();
  }
  job.input_size += es_suite_at(0)->tag_size;
  es_open_batch(&job, 1);
  report("status", job.status);

  for (at = limit; *at == UNTOUCHED;) at++;
  report("stack", top - at);
}
