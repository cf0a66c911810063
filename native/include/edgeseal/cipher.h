/* Authenticated encryption for edgeseal's suites. Nothing here allocates. */
#ifndef EDGESEAL_CIPHER_H
#define EDGESEAL_CIPHER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ES_MAX_KEY_SIZE 32
#define ES_MAX_NONCE_SIZE 16 /* of any suite's `nonce_size` */
#define ES_MAX_TAG_SIZE 16
/* As a job's `nonce_size`. It is not 0, so that no nonce is dropped by leaving a field unset. */
#define ES_EMPTY_NONCE 256

typedef enum { ES_OK = 0, ES_FORGED = 1, ES_UNKNOWN_SUITE = 2, ES_BAD_NONCE = 3 } es_status;

/* One row of proto/suites.json. */
typedef struct {
  const char *name;
  uint8_t id;
  uint8_t key_size;
  uint8_t nonce_size;
  uint8_t min_nonce_size, max_nonce_size; /* GCM and EAX take other sizes too */
  uint8_t tag_size;
  uint8_t data_limit_log2; /* a key protects at most 2^this bytes */
} es_suite;

/* Both return NULL for a suite that this build lacks. */
const es_suite *es_suite_by_id(uint8_t id);
const es_suite *es_suite_by_name(const char *name);
/* Lists the suites; NULL past the last. */
const es_suite *es_suite_at(size_t index);

/* One message of a batch. Sealing writes `input_size + tag_size` bytes and opening
 * `input_size - tag_size`. `output` may be `input`, but may not overlap it otherwise. */
typedef struct {
  uint8_t *output;
  const uint8_t *key;
  const uint8_t *nonce;
  const uint8_t *ad;
  const uint8_t *input;
  uint32_t ad_size;
  uint32_t input_size;
  uint8_t suite;
  uint8_t status;      /* an es_status, set by the call; on ES_FORGED `output` is all zeros */
  uint16_t nonce_size; /* 0 for the suite's own */
} es_job;

/* Suites, keys and lengths may be mixed. The jobs keep their places in the array. */
void es_seal_batch(es_job *jobs, size_t count);
void es_open_batch(es_job *jobs, size_t count);

/* A path is a set of processor instructions that the ciphers may use. All paths give the same
 * bytes in constant time, and the two calls above take the fastest. */
typedef struct es_path es_path;

/* Lists the paths that this processor can run, fastest first and "portable" last; then NULL. */
const es_path *es_path_at(size_t index);
/* NULL unless this processor can run the path. */
const es_path *es_path_by_name(const char *name);
const char *es_path_name(const es_path *path);

void es_seal_batch_on(const es_path *path, es_job *jobs, size_t count);
void es_open_batch_on(const es_path *path, es_job *jobs, size_t count);

#ifdef __cplusplus
}
#endif

#endif
