/* A user's program: it sees only what is installed. */
#include <edgeseal/cipher.h>
#include <stdio.h>

int main(void) {
  uint8_t key[16], nonce[16], sealed[ES_MAX_TAG_SIZE];
  for (uint8_t i = 0; i < 16; i++) key[i] = i, nonce[i] = 16 + i;
  es_job job = {.suite = es_suite_by_name("ascon-aead128")->id, .key = key, .nonce = nonce, .output = sealed};
  es_seal_batch(&job, 1);
  for (size_t i = 0; i < sizeof sealed; i++) printf("%02x", sealed[i]);
  return job.status;
}
