/* A model of the worker, for one client. It fails the test when the client breaks a rule of docs/protocol.md.
 */
#include "noise_responder.h"

struct worker worker;
static struct worker_session *const session = &worker.session;

void worker_reset(void) {
  memset(&worker, 0, sizeof worker);
  toy_crypto.random(NULL, worker.invite, 32);
  toy_crypto.random(NULL, worker.group_secret, 32);
  toy_crypto.random(NULL, worker.group_private_key, 32);
  worker.window_messages = 4;
  worker.window_bytes = 2048;
  worker.subscription_id = 1;
}

static void note_nonce(const uint8_t key[32], uint32_t counter) {
  const uint64_t pair = hash_of(key, 32) + counter;
  for (size_t i = 0; i < worker.nonce_count; i++) PROMISE(worker.nonces[i] != pair, "a nonce was used twice");
  if (worker.nonce_count < COUNT(worker.nonces)) worker.nonces[worker.nonce_count++] = pair;
}

void worker_send_frame(uint8_t kind, const uint8_t *body, size_t size) {
  if (worker.silent) return;
  uint8_t *frame = worker.output + worker.output_size;
  worker.output_size += 4 + size;
  CHECK(worker.output_size <= sizeof worker.output);
  frame[0] = kind;
  es_store_number(frame + 1, 3, size);
  memcpy(frame + 4, body, size);
}

/* Seals or opens in place. */
static bool run_cipher(es_lane lane, uint32_t counter, uint8_t *text, size_t size) {
  const bool data = lane == ES_DATA_IN || lane == ES_DATA_OUT, sealing = lane >= ES_DATA_IN;
  uint8_t nonce[16] = {0}, ad[8] = {1, data ? FRAME_KIND_DATA : FRAME_KIND_CONTROL, sealing};
  es_store_number(nonce, 4, counter);
  es_store_number(ad + 4, 4, session->id);
  es_job job = {
      text, session->keys[lane], nonce, ad, text, 8, (uint32_t)size, .suite = es_suite_by_name(SUITE)->id};
  (sealing ? es_seal_batch : es_open_batch)(&job, 1);
  return job.status == ES_OK;
}

void worker_send(uint8_t kind, const es_writer *message) {
  const es_lane lane = kind == FRAME_KIND_DATA ? ES_DATA_IN : ES_CONTROL_IN;
  uint8_t body[2048];
  es_store_number(body, 4, session->id);
  es_store_number(body + 4, 4, session->counters[lane]);
  es_store_number(body + 8, 4, message->size + 16);
  memcpy(body + 12, message->data, message->size);
  run_cipher(lane, session->counters[lane]++, body + 12, message->size);
  worker_send_frame(kind, body, 12 + message->size + 16);
}

/* Sends a WorkerControl with one nested message, whose first fields are these numbers. */
static void send_numbers(unsigned field, uint64_t first, uint64_t second) {
  WRITER(control);
  const size_t nested = es_begin_nested(&control, field);
  es_put_number_field(&control, 1, first);
  es_put_number_field(&control, 2, second);
  es_end_nested(&control, nested);
  worker_send(FRAME_KIND_CONTROL, &control);
}

void worker_heartbeat(void) {
  if (session->ready)
    send_numbers(WorkerControl_heartbeat, session->counters[ES_DATA_IN], session->counters[ES_DATA_OUT]);
}

void worker_close(unsigned reason) {
  WRITER(control);
  es_put_number_field(&control, WorkerControl_close, reason);
  if (session->id) worker_send(FRAME_KIND_CONTROL, &control);
  memset(session, 0, sizeof *session);
}

void worker_notice(unsigned reason, uint32_t retry_after_ms) {
  WRITER(notice);
  es_put_number_field(&notice, Notice_reason, reason);
  es_put_number_field(&notice, Notice_retry_after_ms, retry_after_ms);
  worker_send_frame(FRAME_KIND_NOTICE, notice.data, notice.size);
}

static bool has_key_id(const uint8_t secret[32], const uint8_t *id) {
  uint8_t mac[32];
  hmac(mac, secret, WIRE_keyIdLabel, strlen(WIRE_keyIdLabel));
  return memcmp(mac, id, 8) == 0;
}

static void on_hello(const uint8_t *hello) {
  const uint8_t *id = hello + 6;
  const bool own = worker.enrolled && has_key_id(worker.secret, id),
             group = has_key_id(worker.group_secret, id);
  const bool dead = has_key_id(worker.revoked_secret, id);
  worker.hellos++;
  memset(session, 0, sizeof *session);
  if (own ? worker.denies_secrets : !group && !dead && !has_key_id(worker.invite, id)) {
    worker_notice(REASON_UNKNOWN_CLIENT, 0);
    return;
  }
  PROMISE(!worker.name[0] || memcmp(worker.name, hello + 14, 64) == 0, "the device changed its name");
  memcpy(worker.name, hello + 14, 64);
  memcpy(session->parent, own ? worker.secret : group ? worker.group_secret : worker.invite, 32);
  if (dead) memcpy(session->parent, worker.revoked_secret, 32);
  es_noise noise;
  CHECK(read_hello(&noise, hello, session->parent, group ? worker.group_private_key : NULL));
  note_nonce(noise.key, 0);
  session->id = (uint32_t)es_load_number(hello + 2, 4);
  session->rotates = !own || worker.wants_rotation;
  unsigned refusal = own && worker.unapproved ? REASON_AWAITING_APPROVAL : 0;
  if (!own && worker.enrolled) refusal = group ? REASON_NAME_TAKEN : REASON_INVITE_USED;
  if (worker.revoked || dead) refusal = REASON_REVOKED;
  WRITER(welcome);
  uint8_t body[256];
  hmac(body, worker.secret, WIRE_keyIdLabel, strlen(WIRE_keyIdLabel));
  es_put_bytes_field(&welcome, Welcome_current_key_id, body, refusal == REASON_NAME_TAKEN ? 8 : 0);
  es_put_number_field(&welcome, Welcome_refusal, refusal);
  es_put_number_field(&welcome, Welcome_rotate, session->rotates);
  es_put_number_field(&welcome, Welcome_worker_time_ms, rig.worker_ms);
  es_put(&welcome, worker.welcome_suffix.data, worker.welcome_suffix.size);
  es_store_number(body, 4, session->id);
  write_welcome(body + 4, session->keys, &noise, hello, &welcome);
  worker_send_frame(FRAME_KIND_WELCOME, body, 4 + 48 + welcome.size);
}

/* The first confirmation wins. */
static void land(const confirmation *confirmation) {
  if (!confirmation->valid || (worker.enrolled && memcmp(confirmation->parent, worker.secret, 32) != 0))
    return;
  ++*(worker.enrolled ? &worker.rotations : &worker.enrolments);
  memcpy(worker.secret, confirmation->next, 32);
  worker.enrolled = true;
  worker.wants_rotation = false;
}

void worker_land_held_confirm(void) {
  land(&worker.held);
  worker.held.valid = false;
}

static uint64_t *last_number_of(uint64_t stream) {
  size_t i = 0;
  while (i < worker.stream_count && worker.streams[i].id != stream) i++;
  if (i == worker.stream_count) {
    CHECK(++worker.stream_count <= COUNT(worker.streams));
    worker.streams[i].id = stream;
    worker.streams[i].last = 0;
  }
  return &worker.streams[i].last;
}

static void on_confirm(es_bytes confirm) {
  CHECK(es_number_field(confirm, Confirm_rotate) == session->rotates);
  confirmation confirmation = {.valid = session->rotates};
  memcpy(confirmation.parent, session->parent, 32);
  memcpy(confirmation.next, session->keys[ES_LANES], 32);
  /* An earlier confirmation that was held up gets there first. */
  if (worker.held.valid && !worker.holds_confirm && memcmp(worker.held.parent, session->parent, 32) == 0) {
    worker_land_held_confirm();
    worker_close(memcmp(session->parent, worker.group_secret, 32) == 0 ? REASON_NAME_TAKEN
                                                                       : REASON_SECRET_REPLACED);
    return;
  }
  if (worker.holds_confirm) {
    worker.held = confirmation;
  } else {
    land(&confirmation);
  }
  worker.cuts_socket = worker.holds_confirm || worker.loses_ready;
  *(worker.holds_confirm ? &worker.holds_confirm : &worker.loses_ready) = false;
  if (worker.cuts_socket) return;
  if (worker.unapproved) {
    worker_close(REASON_AWAITING_APPROVAL);
    return;
  }
  const es_bytes kept = es_bytes_field(confirm, Confirm_kept_stream);
  session->kept_stream = es_load_number(kept.data, kept.size);
  session->ready = true;
  WRITER(control);
  const size_t ready = es_begin_nested(&control, WorkerControl_ready),
               limits = es_begin_nested(&control, Ready_limits);
  es_put_number_field(&control, Limits_payload_bytes, 262144);
  es_put_number_field(&control, Limits_in_flight_messages, worker.window_messages);
  es_put_number_field(&control, Limits_in_flight_bytes, worker.window_bytes);
  es_put_number_field(&control, Limits_heartbeat_ms, HEARTBEAT_MS);
  es_end_nested(&control, limits);
  es_put_number_field(&control, Ready_kept_stream_number,
                      kept.size ? *last_number_of(session->kept_stream) : 0);
  es_end_nested(&control, ready);
  worker_send(FRAME_KIND_CONTROL, &control);
}

static void on_control(es_bytes control) {
  const es_bytes confirm = es_bytes_field(control, ClientControl_confirm);
  CHECK(es_is_well_formed(control) && session->ready == !confirm.data);
  if (confirm.data) on_confirm(confirm);
  es_bytes rest, item;
  for (rest = control; es_take_repeated(&rest, ClientControl_acks, &item);) {
    worker.acked_position = es_max(worker.acked_position, es_number_field(item, Ack_position));
    worker.loss_acks += es_number_field(item, Ack_loss) != 0;
  }
  for (rest = control; es_take_repeated(&rest, ClientControl_unsubscribes, &item); worker.unsubscribes++) {
    send_numbers(WorkerControl_ended, es_number_field(item, Unsubscribe_handle), REASON_UNSUBSCRIBED);
  }
  for (rest = control; es_take_repeated(&rest, ClientControl_subscribes, &item); worker.subscribes++) {
    const es_bytes filter = es_bytes_field(item, Subscribe_filter);
    memcpy(memset(worker.filter, 0, sizeof worker.filter), filter.data,
           es_min(filter.size, sizeof worker.filter - 1));
    worker.handle = (uint32_t)es_number_field(item, Subscribe_handle);
    worker.resume_position = es_number_field(item, Subscribe_resume_position);
    WRITER(answer);
    const size_t subscribed = es_begin_nested(&answer, WorkerControl_subscribed);
    es_put_number_field(&answer, Subscribed_handle, worker.handle);
    es_put_bytes_field(&answer, Subscribed_id, &worker.subscription_id, 1);
    es_end_nested(&answer, subscribed);
    if (!worker.ignores_subscribes) worker_send(FRAME_KIND_CONTROL, &answer);
  }
  worker.heartbeats += es_bytes_field(control, ClientControl_heartbeat).data != NULL;
  worker.byes += es_number_field(control, ClientControl_bye) != 0;
}

const sighting *worker_find(uint64_t stream, uint64_t number) {
  for (const sighting *seen = worker.seen; seen < worker.seen + worker.seen_count; seen++) {
    if (seen->stream == stream && seen->number == number) return seen;
  }
  return NULL;
}

void worker_send_receipt(void) {
  if (session->unreceipted == 0) return;
  WRITER(control);
  const size_t receipt = es_begin_nested(&control, WorkerControl_receipts);
  es_put_bytes_field(&control, Receipt_stream, es_make_id(session->stream, 0).stream, 8);
  es_put_number_field(&control, Receipt_through, session->through);
  for (uint64_t number = session->through - session->unreceipted + 1; number <= session->through; number++) {
    const sighting *seen = worker_find(session->stream, number);
    if (!seen || !seen->refusal) continue;
    const size_t refusal = es_begin_nested(&control, Receipt_refusals);
    es_put_number_field(&control, Refusal_first, number);
    es_put_number_field(&control, Refusal_last, number);
    es_put_number_field(&control, Refusal_reason, seen->refusal);
    es_end_nested(&control, refusal);
  }
  es_end_nested(&control, receipt);
  worker_send(FRAME_KIND_CONTROL, &control);
  session->unreceipted = session->unreceipted_bytes = 0;
}

static void on_publish(es_bytes publish) {
  const es_bytes content = es_bytes_field(publish, Publish_content),
                 payload = es_bytes_field(content, Content_payload);
  const es_bytes topic = es_bytes_field(content, Content_topic);
  const uint64_t ttl_ms = es_number_field(publish, Publish_ttl_ms);
  sighting now = {es_load_number(es_bytes_field(publish, Publish_stream).data, 8),
                  es_number_field(publish, Publish_number), hash_of(content.data, content.size),
                  es_number_field(publish, Publish_age_ms),
                  .serial = (uint32_t)es_load_number(payload.data, es_min(payload.size, 4))};
  if (ttl_ms && now.age_ms >= ttl_ms) now.refusal = REASON_EXPIRED;
  if (topic.size >= 9 && memcmp(topic.data, "forbidden", 9) == 0) now.refusal = REASON_FORBIDDEN;
  if (content.size == 0) now.refusal = REASON_WITHDRAWN;
  sighting *seen = (sighting *)worker_find(now.stream, now.number);
  PROMISE(!seen || seen->content_hash == now.content_hash, "an id was used for two contents");
  if (!seen && worker.seen_count < COUNT(worker.seen)) *(seen = &worker.seen[worker.seen_count++]) = now;

  const uint64_t lowest = now.number - es_number_field(publish, Publish_held_before);
  const bool follows = now.stream == session->stream && now.number == session->through + 1;
  PROMISE(session->ready && (follows || lowest == now.number), "a number was skipped");
  uint64_t *last = last_number_of(now.stream);
  worker.gaps += now.number > *last + 1;
  if (seen && now.number > *last) seen->logged = !seen->refusal;
  *last = es_max(*last, now.number);
  session->stream = now.stream;
  session->through = now.number;
  session->unreceipted_bytes += (uint32_t)publish.size + 16;
  PROMISE(
      ++session->unreceipted <= worker.window_messages && session->unreceipted_bytes <= worker.window_bytes,
      "the window was exceeded");
}

static void on_sealed(es_lane lane, uint8_t *body, size_t size) {
  if (es_load_number(body, 4) != session->id || (lane == ES_DATA_OUT && worker.loses_data)) return;
  uint32_t counter = (uint32_t)es_load_number(body + 4, 4);
  worker.data_frames += lane == ES_DATA_OUT;
  for (size_t at = 8; at < size && session->id; counter++) {
    const size_t sealed_bytes = es_load_number(body + at, 4);
    uint8_t *message = body + at + 4;
    at += 4 + sealed_bytes;
    CHECK(at <= size && run_cipher(lane, counter, message, sealed_bytes));
    note_nonce(session->keys[lane], counter);
    CHECK(counter == session->counters[lane]);
    session->counters[lane]++;
    (lane == ES_DATA_OUT ? on_publish : on_control)((es_bytes){message, sealed_bytes - 16});
  }
  if (!worker.withholds_receipts) worker_send_receipt();
}

void worker_take(es_bytes frames) {
  for (size_t at = 0; at < frames.size;) {
    uint8_t *frame = (uint8_t *)frames.data + at;
    const size_t size = es_load_number(frame + 1, 3);
    at += 4 + size;
    CHECK(at <= frames.size);
    if (frame[0] == FRAME_KIND_HELLO) {
      on_hello(frame + 4);
    } else {
      on_sealed(frame[0] == FRAME_KIND_DATA ? ES_DATA_OUT : ES_CONTROL_OUT, frame + 4, size);
    }
  }
}
