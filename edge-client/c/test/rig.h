/* A client on simulated flash, joined to a model of the worker, in simulated time. */
#ifndef EDGESEAL_RIG_H
#define EDGESEAL_RIG_H

#include <setjmp.h>

#include "core.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define PROMISE(condition, broken) ((condition) ? (void)0 : fail(broken, __FILE__, __LINE__))
_Noreturn void fail(const char *what, const char *file, int line);

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define WRITER(name) es_writer name = {.data = (uint8_t[1024]){0}}
#define NAME "meter"
#define SUITE "ascon-aead128"
#define HEARTBEAT_MS 5000

/* ---- toy_crypto.c: the primitives' algebra without their strength or their cost ---- */

extern const es_crypto toy_crypto;
extern uint64_t random_state;
uint64_t next_random(void);
uint64_t hash_of(const void *bytes, size_t size);

/* ---- flash.c ---- */

enum { SECTOR_BYTES = 1024, MOST_SECTORS = 8 };

/* What becomes of the write or erase during which power fails. */
typedef enum { TEAR_NOTHING, TEAR_FIRST_HALF, TEAR_SECOND_HALF, TEAR_SOME_BITS, TEAR_ALL, TEARS } tear;

typedef struct {
  uint8_t bytes[MOST_SECTORS][SECTOR_BYTES];
  bool used[MOST_SECTORS][SECTOR_BYTES];
} flash_image;

extern struct flash {
  es_storage storage;
  flash_image image;
  unsigned operations; /* writes, erases and syncs */
  unsigned erases[MOST_SECTORS];
  unsigned
      fail_at; /* power fails in the operation that brings the count to this, and jumps to `power_failure` */
  tear tear;
  jmp_buf power_failure;
  bool refuses_reads, refuses_writes, refuses_erases;
} flash;

/* With `cached` it is like a file: any part of what was not synced is lost with the power. */
void flash_reset(uint32_t sectors, uint32_t write_bytes, bool cached);
void flash_cut_power(void);
void flash_restore(const flash_image *backup);

/* ---- worker.c ---- */

typedef struct {
  uint64_t stream, number, content_hash, age_ms;
  uint32_t serial; /* the payload's first four bytes */
  uint8_t refusal;
  bool logged;
} sighting;

typedef struct {
  uint8_t parent[32], next[32];
  bool valid;
} confirmation;

extern struct worker {
  uint8_t invite[32], group_secret[32], group_private_key[32], secret[32];
  uint8_t revoked_secret[32];
  char name[ES_MAX_NAME_BYTES + 1];
  bool enrolled, wants_rotation, unapproved, revoked;
  unsigned hellos, enrolments, rotations, gaps, byes, heartbeats, data_frames;
  uint32_t window_messages, window_bytes;

  /* Faults. The first two happen once. */
  bool loses_ready, holds_confirm;
  es_bytes welcome_suffix; /* more fields for each Welcome */
  bool silent, withholds_receipts, loses_data, denies_secrets;
  confirmation held;

  /* Every message ever seen on the wire, once for each id. */
  sighting seen[512];
  size_t seen_count;
  struct {
    uint64_t id, last;
  } streams[64];
  size_t stream_count;
  uint64_t nonces[4096];
  size_t nonce_count;

  /* What the client last asked for. */
  uint32_t handle, subscribes, unsubscribes, loss_acks;
  uint64_t resume_position, acked_position;
  char filter[128];
  uint8_t subscription_id;
  bool ignores_subscribes;

  uint8_t output[16384];
  size_t output_size;
  bool cuts_socket;
  struct worker_session {
    uint32_t id, counters[ES_LANES], unreceipted, unreceipted_bytes;
    uint8_t keys[ES_LANES + 1][32], parent[32];
    uint64_t stream, through, kept_stream;
    bool ready, rotates;
  } session;
} worker;

void worker_reset(void);
void worker_take(es_bytes frames);
void worker_send(uint8_t kind, const es_writer *message);
void worker_send_frame(uint8_t kind, const uint8_t *body, size_t size);
void worker_close(unsigned reason);
void worker_notice(unsigned reason, uint32_t retry_after_ms);
void worker_heartbeat(void);
void worker_send_receipt(void);
void worker_land_held_confirm(void);
const sighting *worker_find(uint64_t stream, uint64_t number);

/* ---- rig.c ---- */

extern struct rig {
  es_config config;
  es_access access;
  es_client *client;
  es_time now;
  uint64_t worker_ms, next_heartbeat_ms;
  bool reachable, socket_open;
  unsigned sockets;
  const char *context; /* for a failure's message */

  es_event last[ES_EVENT_RENUMBERED + 1]; /* of each kind; without its pointers */
  unsigned events[ES_EVENT_RENUMBERED + 1];
  unsigned stored;
  uint64_t ack_token;
  char topic[300];
  void (*on_event)(const es_event *event);
} rig;

/* A new system and an empty device, which holds this kind of access. */
void rig_reset(es_access_kind kind);
/* Starts the client, as after a reset: its monotonic clock begins again, and any socket is gone. */
es_error rig_start(void);
/* Passes bytes both ways while this much time goes by. */
void rig_run(uint64_t duration_ms);
/* Time passes with the device off. */
void rig_sleep(uint64_t duration_ms);
void rig_cut_socket(void);
void rig_close(void);
es_error rig_publish(es_id *id, uint32_t serial, size_t payload_bytes);
es_status_report rig_status(void);

#endif
