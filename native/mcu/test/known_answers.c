/* Seals and opens each vector in place, and opens it again with one bit changed. */
#include <edgeseal/cipher.h>
#include <stdbool.h>

#include "board.h"

/* Key, nonce, associated data, plaintext and sealed text, each after its size in two bytes. A key of
 * size zero ends them. firmware.ts leaves out those that would not fit in `memory`. */
extern const uint8_t vectors[] IN_FLASH;
static uint8_t memory[1200];

typedef struct {
  const uint8_t *flash;
  uint16_t size;
} field;

static field field_at(const uint8_t *flash) {
  return (field){flash + 2, flash_byte(flash) | (uint16_t)flash_byte(flash + 1) << 8};
}

static field field_after(field f) { return field_at(f.flash + f.size); }

static uint8_t *load(uint8_t *to, field f) {
  for (uint16_t i = 0; i < f.size; i++) *to++ = flash_byte(f.flash + i);
  return to;
}

static bool holds(const uint8_t *bytes, field f) {
  for (uint16_t i = 0; i < f.size; i++) {
    if (bytes[i] != flash_byte(f.flash + i)) return false;
  }
  return true;
}

static bool passes(es_job job, field text, field sealed) {
  load(job.output, text);
  job.input_size = text.size;
  es_seal_batch(&job, 1);
  if (job.status != ES_OK || !holds(job.output, sealed)) return false;

  job.input_size = sealed.size;
  es_open_batch(&job, 1);
  if (job.status != ES_OK || !holds(job.output, text)) return false;

  load(job.output, sealed);
  job.output[sealed.size / 2] ^= 1;
  es_open_batch(&job, 1);
  uint8_t released = 0;
  for (uint16_t i = 0; i < text.size; i++) released |= job.output[i];
  return job.status == ES_FORGED && released == 0;
}

void run(void) {
  uint16_t index = 0;
  for (field key = field_at(vectors); key.size > 0; index++) {
    const field nonce = field_after(key), ad = field_after(nonce);
    const field text = field_after(ad), sealed = field_after(text);
    es_job job = {.suite = es_suite_at(0)->id, .key = memory, .ad_size = ad.size};
    job.nonce_size = nonce.size == 0 ? ES_EMPTY_NONCE : nonce.size;
    uint8_t *next = load(memory, key);
    job.nonce = next;
    job.ad = next = load(next, nonce);
    job.input = job.output = load(next, ad);
    report(passes(job, text, sealed) ? "passed" : "failed", index);
    key = field_after(sealed);
  }
}
