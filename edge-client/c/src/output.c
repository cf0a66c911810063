/* Whole frames for the socket: the hello, a control message, and as much of the outbox as the window allows.
 */
#include "core.h"

/* The vector paths seal many messages in the time of one. */
#ifdef ES_SMALL
enum { BATCH_MESSAGES = 1 };
#else
enum { BATCH_MESSAGES = 64 };
#endif
/* Keeps a heartbeat from queueing long behind data on a slow link. */
#define FRAME_TARGET_BYTES 32768
/* A Heartbeat and `bye`. */
enum { CONTROL_TAIL_BYTES = 16 };

es_job es_next_job(es_client *client, es_lane lane, uint8_t nonce[ES_MAX_NONCE_SIZE], uint8_t ad[8]) {
  es_session *session = &client->session;
  memset(nonce, 0, ES_MAX_NONCE_SIZE);
  es_store_number(nonce, 4, session->counters[lane]++);
  ad[0] = WIRE_protocolVersion;
  ad[1] = lane == ES_DATA_OUT || lane == ES_DATA_IN ? FRAME_KIND_DATA : FRAME_KIND_CONTROL;
  ad[2] = lane >= ES_DATA_IN;
  ad[3] = 0;
  es_store_number(ad + 4, 4, session->id);
  return (es_job){
      .key = session->keys[lane], .nonce = nonce, .ad = ad, .ad_size = 8, .suite = session->suite->id};
}

static void write_header(uint8_t *frame, uint8_t kind, size_t frame_bytes) {
  frame[0] = kind;
  es_store_number(frame + 1, 3, frame_bytes - ES_FRAME_HEADER_BYTES);
}

/* A sealed frame in the making. Its messages are written in place, and sealed there a batch at a time. */
typedef struct {
  es_client *client;
  es_lane lane;
  uint8_t *start;
  size_t size, messages, waiting;
  es_job jobs[BATCH_MESSAGES];
  uint8_t nonces[BATCH_MESSAGES][ES_MAX_NONCE_SIZE], ad[8];
} frame;

static void begin_frame(frame *frame, es_client *client, es_lane lane, uint8_t *start) {
  frame->client = client;
  frame->lane = lane;
  frame->start = start;
  frame->size = ES_FRAME_HEADER_BYTES + ES_SEALED_PREFIX_BYTES;
  frame->messages = frame->waiting = 0;
}

static es_writer next_message(const frame *frame) {
  return (es_writer){.data = frame->start + frame->size + ES_SIZE_BYTES};
}

static void seal_waiting(frame *frame) {
  if (frame->waiting > 0) es_seal_batch(frame->jobs, frame->waiting);
  frame->waiting = 0;
}

static void add_message(frame *frame, const es_writer *message) {
  es_job *job = &frame->jobs[frame->waiting];
  *job = es_next_job(frame->client, frame->lane, frame->nonces[frame->waiting], frame->ad);
  job->input = job->output = message->data;
  job->input_size = (uint32_t)message->size;
  const size_t sealed_bytes = message->size + frame->client->session.suite->tag_size;
  es_store_number(frame->start + frame->size, ES_SIZE_BYTES, sealed_bytes);
  frame->size += ES_SIZE_BYTES + sealed_bytes;
  frame->messages++;
  if (++frame->waiting == BATCH_MESSAGES) seal_waiting(frame);
}

/* Gives the frame's size, or 0 if it has no message. */
static size_t end_frame(frame *frame) {
  if (frame->messages == 0) return 0;
  const es_session *session = &frame->client->session;
  seal_waiting(frame);
  write_header(frame->start, frame->lane == ES_DATA_OUT ? FRAME_KIND_DATA : FRAME_KIND_CONTROL, frame->size);
  es_store_number(frame->start + ES_FRAME_HEADER_BYTES, 4, session->id);
  es_store_number(frame->start + ES_FRAME_HEADER_BYTES + 4, 4,
                  session->counters[frame->lane] - frame->messages);
  return frame->size;
}

static void put_stream_field(es_writer *writer, unsigned field, uint64_t stream) {
  const es_id id = es_make_id(stream, 0);
  es_put_bytes_field(writer, field, id.stream, sizeof id.stream);
}

static void put_confirm(es_client *client, es_writer *control) {
  const size_t confirm = es_begin_nested(control, ClientControl_confirm);
  es_put_number_field(control, Confirm_rotate, client->session.rotating);
  es_put_number_field(control, Confirm_previous_session, client->previous_session);
  es_put_number_field(control, Confirm_max_delivery_bytes, client->config.max_delivery_bytes);
  if (client->uses_kept_stream) put_stream_field(control, Confirm_kept_stream, client->progress.kept.stream);
  es_end_nested(control, confirm);
  client->previous_session = client->session.id;
  client->phase = ES_PHASE_AWAITING_READY;
}

static void put_control(es_client *client, es_writer *control) {
  es_session *session = &client->session;
  const size_t frame_bytes = (size_t)es_min(client->config.output_bytes, WIRE_controlFrameBytes);
  es_subscriptions_write(client, control,
                         frame_bytes - ES_FRAMING_BYTES - ES_MAX_TAG_SIZE - CONTROL_TAIL_BYTES);
  if (session->heartbeat_due) {
    const size_t heartbeat = es_begin_nested(control, ClientControl_heartbeat);
    es_put_number_field(control, Heartbeat_data_sent, session->counters[ES_DATA_OUT]);
    es_put_number_field(control, Heartbeat_data_received, session->counters[ES_DATA_IN]);
    es_end_nested(control, heartbeat);
    session->heartbeat_due = false;
  }
  if (client->phase == ES_PHASE_BYE_DUE && !client->slots_due) {
    es_put_number_field(control, ClientControl_bye, true);
    client->phase = ES_PHASE_STOPPED;
  }
}

/* Whether the window takes this message now. Another stream, or a number after a gap, waits until it is
 * empty. */
static bool may_send(const es_client *client, uint64_t stream, uint64_t number, uint32_t bytes) {
  const es_flight *flight = &client->session.flight;
  const es_slot *replies = &client->slots[0];
  /* A reply that came before the subscription to it would be lost. */
  if (client->unsent.flags & ES_ENTRY_REQUEST && replies->filter && replies->phase != ES_SLOT_ACTIVE)
    return false;
  return flight->done == flight->last || (stream == flight->stream && number == flight->last + 1 &&
                                          flight->last - flight->done < client->limits.messages &&
                                          flight->bytes + bytes <= client->limits.bytes);
}

/* A message is in storage before it is sent, and so is the fact that its number in the kept stream is used.
 */
static bool prepare_to_send(es_client *client, const es_entry *entry) {
  es_progress *progress = &client->progress;
  if (entry->stream != 0 || entry->number <= progress->kept_sent) return es_medium_sync(&client->medium);
  progress->kept_sent = progress->kept_last;
  return es_save_progress(client);
}

static bool add_unsent(es_client *client, frame *frame, size_t room) {
  es_flight *flight = &client->session.flight;
  es_entry *entry = &client->unsent;
  if (!entry->record.kind) return false;
  uint64_t stream, oldest_stream;
  const uint64_t number = es_entry_number(client, entry, &stream);
  /* One that could never be sent is withdrawn, lest it block the rest. */
  const uint32_t stored_bytes = es_sendable_bytes(client, entry), bytes = stored_bytes + ES_SENDING_BYTES;
  if (frame->messages > 0) room = (size_t)es_min(room, FRAME_TARGET_BYTES);
  if (frame->size + ES_SIZE_BYTES + bytes > room || !may_send(client, stream, number, bytes) ||
      !prepare_to_send(client, entry)) {
    return false;
  }
  /* It may have lain in flash for months since it was last checked. */
  if (!es_log_is_intact(&client->outbox_log, &entry->record)) return es_outbox_pass_decayed(client);
  es_writer publish = next_message(frame);
  put_stream_field(&publish, Publish_stream, stream);
  es_put_number_field(&publish, Publish_number, number);
  es_put_number_field(&publish, Publish_held_before,
                      (uint32_t)(number - es_entry_number(client, &client->oldest, &oldest_stream)));
  es_put_number_field(&publish, Publish_age_ms, es_age_ms(client, entry));
  if (!es_log_read(&client->outbox_log, &entry->record, entry->publish_at, publish.data + publish.size,
                   stored_bytes)) {
    return false;
  }
  publish.size += stored_bytes;
  add_message(frame, &publish);
  if (flight->done == flight->last) *flight = (es_flight){stream, .done = number - 1};
  flight->last = number;
  flight->bytes += bytes;
  es_outbox_advance(client, entry);
  return true;
}

static size_t write_sealed(es_client *client, uint8_t *buffer) {
  frame frame;
  begin_frame(&frame, client, ES_CONTROL_OUT, buffer);
  es_writer control = next_message(&frame);
  if (client->phase == ES_PHASE_CONFIRM_DUE) {
    put_confirm(client, &control);
  } else {
    put_control(client, &control);
  }
  if (control.size > 0) add_message(&frame, &control);
  const size_t size = end_frame(&frame);
  if (client->phase != ES_PHASE_READY) return size;
  begin_frame(&frame, client, ES_DATA_OUT, buffer + size);
  while (add_unsent(client, &frame, client->config.output_bytes - size)) continue;
  return size + end_frame(&frame);
}

size_t es_output(es_client *client, uint8_t *buffer, es_time now) {
  es_session *session = &client->session;
  client->now = now;
  es_link_check(client);
  /* The worker renews a session long before this. If it does not, a counter must still never come round
   * again. */
  if (client->phase == ES_PHASE_READY &&
      es_max(session->counters[ES_DATA_OUT], session->counters[ES_CONTROL_OUT]) >= 0xfff00000u) {
    es_link_fail(client, ES_ERROR_DISCONNECTED);
  }
  size_t size = 0;
  if (client->phase == ES_PHASE_HELLO_DUE) {
    size = ES_FRAME_HEADER_BYTES + WIRE_helloBytes;
    write_header(buffer, FRAME_KIND_HELLO, size);
    es_write_hello(client, buffer + ES_FRAME_HEADER_BYTES);
    client->phase = ES_PHASE_AWAITING_WELCOME;
    if (es_link_check(client)) return 0;
  } else if (client->phase == ES_PHASE_CONFIRM_DUE || client->phase == ES_PHASE_READY ||
             client->phase == ES_PHASE_BYE_DUE) {
    size = write_sealed(client, buffer);
    if (client->phase == ES_PHASE_STOPPED) es_forget_bytes(session, sizeof *session);
  }
  /* A caller that does not ask again has a full socket. */
  session->output_blocked = size > 0;
  return size;
}
