/* What the core's files offer one another. */
#ifndef EDGESEAL_CLIENT_CORE_H
#define EDGESEAL_CLIENT_CORE_H

#include "protobuf.h"
#include "state.h"

#define ES_FRAME_HEADER_BYTES WIRE_frameHeaderBytes
#define ES_SEALED_PREFIX_BYTES (WIRE_sealedHeaderBytes - WIRE_frameHeaderBytes) /* session and counter */
#define ES_SIZE_BYTES WIRE_sizeBytes
/* A frame with one message, less that message and its tag. */
#define ES_FRAMING_BYTES (ES_FRAME_HEADER_BYTES + ES_SEALED_PREFIX_BYTES + ES_SIZE_BYTES)
/* The most that sending adds to a stored Publish: stream, number, held_before, age_ms and the tag. */
#define ES_SENDING_BYTES (10 + 11 + 6 + 11 + ES_MAX_TAG_SIZE)
/* The input buffer takes a welcome or a control message of this size, however small deliveries are. */
#define ES_MIN_INPUT_BYTES 512

static inline uint64_t es_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t es_max(uint64_t a, uint64_t b) { return a > b ? a : b; }

static inline uint32_t es_publish_bytes(const es_entry *entry) {
  return entry->record.size - entry->publish_at;
}

/* client.c */
void es_emit(es_client *client, const es_event *event);
void es_forget_bytes(void *secret, size_t size);
/* On failure these give zeros and set `crypto_failed`. */
void es_random(es_client *client, uint8_t *output, size_t size);
uint64_t es_random_number(es_client *client, size_t size); /* never 0 */

/* errors.c */
es_error es_error_of_reason(uint64_t reason, es_error otherwise);

/* names.c */
bool es_is_client_name(const char *name);
bool es_is_topic(const char *text, bool wildcards);
/* Reads the STREAM/NUMBER at the end of a reply's topic. */
bool es_parse_id(es_id *id, es_bytes topic);

/* store.c. A save syncs. */
void es_store_load(es_client *client);
bool es_save_identity(es_client *client);
bool es_save_progress(es_client *client);
void es_save_progress_soon(es_client *client);
void es_save_at_close(es_client *client);
/* Makes room in the outbox's log for a record. */
es_error es_store_make_room(es_client *client, size_t size);
size_t es_store_largest_record(const es_client *client);

/* age.c */
void es_clock_start(es_client *client);
void es_clock_sync(es_client *client, uint64_t worker_time_ms);
uint64_t es_uptime_ms(const es_client *client);
uint64_t es_floor_ms(const es_client *client);
uint64_t es_age_ms(const es_client *client, const es_entry *entry);

/* keyring.c */
es_error es_keyring_start(es_client *client);
bool es_keyring_enrolled(const es_client *client);
/* Sets `key` to the next that has not failed in this round. */
bool es_keyring_choose(es_client *client);
const uint8_t *es_keyring_secret(const es_client *client, uint8_t *suite);
/* Begins another round. Returns false if no key is left for it. */
bool es_keyring_new_round(es_client *client);
void es_keyring_refused(es_client *client, es_error error);
void es_keyring_prove(es_client *client, es_bytes current_key_id);
es_error es_keyring_welcomed(es_client *client, const uint8_t *next_secret);
void es_keyring_admitted(es_client *client);

/* outbox.c */
void es_outbox_load(es_client *client);
void es_outbox_advance(es_client *client, es_entry *entry);
uint64_t es_entry_number(const es_client *client, const es_entry *entry, uint64_t *stream);
es_id es_make_id(uint64_t stream, uint64_t number);
/* The size of the stored Publish, or 0 if this session can never send it. */
uint32_t es_sendable_bytes(const es_client *client, const es_entry *entry);
/* Gives up the next message to send, unless earlier ones still wait for their receipts. */
bool es_outbox_pass_decayed(es_client *client);
void es_outbox_drop_oldest(es_client *client);
bool es_outbox_receipt(es_client *client, es_bytes receipt);
/* Returns false if it has moved to a new stream, which the next handshake must name. */
bool es_check_kept_stream(es_client *client, uint64_t worker_number);

/* handshake.c */
void es_key_id(es_client *client, uint8_t id[WIRE_keyIdBytes], const uint8_t secret[32]);
void es_write_hello(es_client *client, uint8_t body[WIRE_helloBytes]);
void es_read_welcome(es_client *client, es_bytes body);

/* link.c */
void es_link_connect(es_client *client);
void es_link_ready(es_client *client);
/* Shakes hands again at once, on the same socket. */
void es_link_renew(es_client *client);
void es_link_heard(es_client *client);
void es_link_fail(es_client *client, es_error error);
void es_link_worker_closed(es_client *client, uint64_t reason);
void es_link_notice(es_client *client, es_bytes notice);
void es_link_stop(es_client *client, es_error error);
/* Stops the client if storage or a primitive has failed. Gives the error that stopped it, if any has. */
es_error es_link_check(es_client *client);

/* output.c. `nonce` and `ad` are the job's, and must last as long. */
es_job es_next_job(es_client *client, es_lane lane, uint8_t nonce[ES_MAX_NONCE_SIZE], uint8_t ad[8]);

/* subscriptions.c */
void es_listen_for_replies(es_client *client);
void es_subscriptions_reset(es_client *client);
void es_subscriptions_settle(es_client *client);
void es_subscriptions_write(es_client *client, es_writer *control, size_t room);
bool es_subscriptions_control(es_client *client, es_bytes control);
bool es_subscriptions_deliver(es_client *client, es_bytes delivery);

#endif
