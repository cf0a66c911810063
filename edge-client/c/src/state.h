/* All that a client remembers. */
#ifndef EDGESEAL_CLIENT_STATE_H
#define EDGESEAL_CLIENT_STATE_H

#include <edgeseal/cipher.h>
#include <edgeseal/client.h>

#include "log.h"
#include "wire_fields.h"

#define ES_KEY_SLOTS 8
/* In place of a slot: the invite, credential or group link. */
#define ES_GIVEN_KEY ES_KEY_SLOTS

typedef enum { ES_KEY_FREE, ES_KEY_ADMITTED, ES_KEY_CANDIDATE, ES_KEY_CANDIDATE_OF_GIVEN } es_key_role;

typedef struct {
  uint8_t role;
  uint8_t suite;
  uint8_t secret[32];
  uint8_t parent[WIRE_keyIdBytes]; /* the id of the key whose handshake made this candidate */
  uint8_t worker_time_ms[8];       /* of that handshake */
} es_key;

/* Stored as it lies in memory, so it has only bytes. */
typedef struct {
  char name[ES_MAX_NAME_BYTES + 1];
  char gateway[ES_MAX_GATEWAY_BYTES + 1];
  uint8_t origin[WIRE_keyIdBytes]; /* the key id of the last access that was taken up; zeros if none was */
  uint8_t first_origin[WIRE_keyIdBytes]; /* and of the first */
  uint8_t invite_suite;                  /* 0 unless an invite waits to be taken up */
  uint8_t invite_secret[32];
  es_key keys[ES_KEY_SLOTS];
} es_identity;

/* Messages of a kept stream are stored with an index that rises for ever. A span gives those above `base`
 * their ids, so they can be renumbered without being written again. */
typedef struct {
  uint64_t stream, base;
} es_span;

#define ES_PROGRESS_NUMBERS 15

/* Stored as varints, in this order. */
typedef union {
  struct {
    uint64_t generation; /* the record with the highest is the one that counts */
    uint64_t tail_sequence, tail_offset;
    uint64_t uptime_ms, floor_ms; /* see age.c */
    uint64_t anchor_start_ms, anchor_uptime_ms, anchor_worker_ms;
    uint64_t kept_last, kept_sent, kept_done; /* indexes */
    es_span kept, kept_before;
  };
  uint64_t numbers[ES_PROGRESS_NUMBERS];
} es_progress;

enum { ES_ENTRY_WORKER_TIME = 1, ES_ENTRY_REQUEST = 2 };
#define ES_ENTRY_NUMBERS 6

/* A message's record holds these numbers as varints, and then a Publish that lacks its place and its age. */
typedef struct {
  union {
    struct {
      uint64_t flags;
      uint64_t stream; /* 0 in the kept stream, where `number` is the index */
      uint64_t number;
      uint64_t uptime_ms, floor_ms, wall_ms;
    };
    uint64_t numbers[ES_ENTRY_NUMBERS];
  };
  es_record record; /* of kind 0 if there is no such message */
  uint32_t publish_at;
} es_entry;

/* What this session has sent and has no receipt for: consecutive numbers of one stream. */
typedef struct {
  uint64_t stream, done, last;
  uint64_t last_dropped; /* dropped messages take up the window until their receipts */
  uint32_t bytes, dropped_bytes;
} es_flight;

typedef enum { ES_SLOT_UNASKED, ES_SLOT_ASKED, ES_SLOT_ACTIVE } es_slot_phase;

/* A subscription. Slot 0 is for replies. */
typedef struct {
  uint64_t delivered, handled; /* positions */
  const char *filter;          /* NULL if the slot is free */
  uint32_t handle;
  uint32_t window;
  uint16_t epoch; /* counts the ids that it has had, since a position means nothing under another */
  uint8_t phase;
  uint8_t id_size;
  uint8_t id[24];
  bool durable, leaving, keep, unsubscribe_sent, ack_due, loss_due;
} es_slot;

typedef enum {
  ES_PHASE_PAUSED,
  ES_PHASE_OPEN_DUE,
  ES_PHASE_OPENING,
  ES_PHASE_HELLO_DUE,
  ES_PHASE_AWAITING_WELCOME,
  ES_PHASE_CONFIRM_DUE,
  ES_PHASE_AWAITING_READY,
  ES_PHASE_READY,
  ES_PHASE_BYE_DUE,
  ES_PHASE_STOPPED
} es_phase;

/* In the order of the session's keys. */
typedef enum { ES_DATA_OUT, ES_CONTROL_OUT, ES_DATA_IN, ES_CONTROL_IN, ES_LANES } es_lane;

typedef struct {
  uint8_t chaining_key[32], hash[32], key[32];
} es_noise;

/* Wiped when the session ends. */
typedef struct {
  union {
    struct {
      es_noise noise;
      uint8_t ephemeral[32];
    };
    uint8_t keys[ES_LANES][32];
  };
  uint32_t counters[ES_LANES];
  uint32_t id;
  const es_suite *suite;
  uint64_t worker_time_ms; /* of the welcome */
  uint64_t ready_at_ms;
  uint64_t stuck_since_ms;
  uint32_t stuck_at;
  bool stuck, rotating, heartbeat_due, output_blocked;
  es_flight flight;
} es_session;

typedef enum { ES_PART_HEADER, ES_PART_BODY, ES_PART_PREFIX, ES_PART_SIZE, ES_PART_MESSAGE } es_frame_part;

typedef struct {
  uint32_t have, need; /* of the part that is being collected */
  uint32_t left;       /* of the frame's body, after that part */
  uint32_t session;
  uint8_t part, kind;
  bool skipping;
} es_parser;

/* Small fields come first and large ones last, because a short offset makes for shorter instructions. */
struct es_client {
  uint8_t phase, state, error;
  bool socket_open, close_due, crypto_failed;
  bool slots_due, slots_leaving;
  bool has_worker_time;
  bool dropping, uses_kept_stream;
  bool kept_stream_is_new; /* its id was drawn in this start */
  uint8_t key;             /* the slot in use */
  uint8_t refusal;         /* the worker's last word on a secret */
  /* A bit for each slot. A proven key is a candidate that the worker has named as this client's secret. */
  uint16_t refused_keys, unknown_keys, proven_keys;

  es_medium medium;
  es_parser parser;
  uint8_t *input;
  es_slot *slots;
  uint32_t slots_used, handles;
  uint32_t failures, previous_session;
  struct {
    uint32_t payload_bytes, messages, bytes, heartbeat_ms;
  } limits;
  es_config config;

  es_time now;
  uint64_t deadline_ms, outage_since_ms;
  uint64_t uptime_offset_ms, floor_offset_ms, started_at_ms;
  uint64_t save_at_ms; /* 0 while the stored progress is up to date */

  uint32_t pending;
  uint64_t pending_bytes;
  uint64_t stream, last_number;
  es_entry oldest, unsent;
  es_progress progress;
  es_log identity_log, outbox_log;
  es_session session;

  struct {
    uint8_t kind, suite; /* kind 0 if there is none to try */
    uint8_t secret[32], public_key[32], id[WIRE_keyIdBytes];
  } given;
  es_identity identity;
  char replies_filter[sizeof WIRE_repliesTopic + ES_MAX_NAME_BYTES + 20];
};

#endif
