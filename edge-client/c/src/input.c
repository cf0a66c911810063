/* From the socket's bytes to opened messages. Only one part of a frame is held at a time. */
#include "core.h"

static uint32_t input_bytes(const es_client *client) {
  return (uint32_t)es_max(client->config.max_delivery_bytes, ES_MIN_INPUT_BYTES) + ES_MAX_TAG_SIZE;
}

static uint32_t limit_field(es_bytes limits, unsigned field) {
  return (uint32_t)es_min(es_number_field(limits, field), INT32_MAX);
}

static bool on_ready(es_client *client, es_bytes ready) {
  const es_bytes limits = es_bytes_field(ready, Ready_limits);
  client->limits.payload_bytes = limit_field(limits, Limits_payload_bytes);
  client->limits.messages = limit_field(limits, Limits_in_flight_messages);
  client->limits.bytes = limit_field(limits, Limits_in_flight_bytes);
  client->limits.heartbeat_ms = limit_field(limits, Limits_heartbeat_ms);
  if (!client->limits.messages || client->limits.bytes < ES_SENDING_BYTES || !client->limits.heartbeat_ms) {
    return false;
  }
  es_keyring_admitted(client);
  if (es_link_check(client)) return true;
  if (!client->uses_kept_stream ||
      es_check_kept_stream(client, es_number_field(ready, Ready_kept_stream_number))) {
    es_link_ready(client);
  } else {
    es_link_renew(client);
  }
  return true;
}

/* Fails if messages are being lost on the way, in either direction. */
static bool on_heartbeat(es_client *client, es_bytes heartbeat) {
  es_session *session = &client->session;
  const uint64_t received = es_number_field(heartbeat, Heartbeat_data_received);
  if (es_number_field(heartbeat, Heartbeat_data_sent) > session->counters[ES_DATA_IN]) return false;
  session->heartbeat_due = true;
  /* What still sits in the socket is slow, not lost. */
  const bool overdue = session->counters[ES_DATA_OUT] > received && !session->output_blocked &&
                       !es_number_field(heartbeat, Heartbeat_holding_back);
  if (overdue && session->stuck && session->stuck_at == received) {
    /* Two heartbeats later, with room for their jitter. */
    return client->now.monotonic_ms - session->stuck_since_ms <=
           (uint64_t)client->limits.heartbeat_ms * 3 / 2;
  }
  session->stuck = overdue;
  session->stuck_at = (uint32_t)received;
  session->stuck_since_ms = client->now.monotonic_ms;
  return true;
}

static bool on_control(es_client *client, es_bytes control) {
  if (!es_is_well_formed(control)) return false;
  const es_bytes ready = es_bytes_field(control, WorkerControl_ready);
  if (ready.data && client->phase == ES_PHASE_AWAITING_READY && !on_ready(client, ready)) return false;
  if (client->phase < ES_PHASE_AWAITING_READY || client->state == ES_STOPPED) return true;
  if (client->phase == ES_PHASE_READY) {
    for (es_bytes rest = control, receipt; es_take_repeated(&rest, WorkerControl_receipts, &receipt);) {
      if (!es_outbox_receipt(client, receipt)) return false;
    }
    if (!es_subscriptions_control(client, control)) return false;
  }
  const uint64_t reason = es_number_field(control, WorkerControl_close);
  const es_bytes heartbeat = es_bytes_field(control, WorkerControl_heartbeat);
  if (reason) es_link_worker_closed(client, reason);
  return reason || !heartbeat.data || on_heartbeat(client, heartbeat);
}

static es_lane lane_of(const es_parser *parser) {
  return parser->kind == FRAME_KIND_DATA ? ES_DATA_IN : ES_CONTROL_IN;
}

static bool on_message(es_client *client, uint32_t size) {
  uint8_t nonce[ES_MAX_NONCE_SIZE], ad[8];
  es_job job = es_next_job(client, lane_of(&client->parser), nonce, ad);
  job.input = job.output = client->input;
  job.input_size = size;
  es_open_batch(&job, 1);
  if (job.status != ES_OK) return false;
  es_link_heard(client);
  const es_bytes message = {client->input, size - client->session.suite->tag_size};
  return client->parser.kind == FRAME_KIND_DATA ? es_subscriptions_deliver(client, message)
                                                : on_control(client, message);
}

static bool expect(es_parser *parser, es_frame_part part, uint32_t size) {
  if (size > parser->left) return false;
  parser->part = (uint8_t)part;
  parser->need = size;
  parser->left -= size;
  return true;
}

static bool skip_frame(es_parser *parser) {
  parser->skipping = true;
  return expect(parser, ES_PART_BODY, parser->left);
}

static bool is_of_this_session(const es_client *client) {
  return client->phase >= ES_PHASE_AWAITING_READY && client->parser.session == client->session.id;
}

/* Acts on the part that has been collected, and says which comes next. */
static es_error on_part(es_client *client) {
  es_parser *parser = &client->parser;
  const es_bytes part = {client->input, parser->need};
  bool sound = true;
  switch (parser->part) {
    case ES_PART_HEADER:
      parser->kind = part.data[0];
      parser->left = (uint32_t)es_load_number(part.data + 1, 3);
      if (parser->kind == FRAME_KIND_CONTROL || parser->kind == FRAME_KIND_DATA) {
        sound = expect(parser, ES_PART_PREFIX, ES_SEALED_PREFIX_BYTES);
      } else {
        parser->skipping = parser->left > ES_MIN_INPUT_BYTES;
        expect(parser, ES_PART_BODY, parser->left);
      }
      break;
    case ES_PART_PREFIX:
      parser->session = (uint32_t)es_load_number(part.data, 4);
      sound = !is_of_this_session(client)
                  ? skip_frame(parser)
                  : es_load_number(part.data + 4, 4) == client->session.counters[lane_of(parser)] &&
                        expect(parser, ES_PART_SIZE, ES_SIZE_BYTES);
      break;
    case ES_PART_SIZE:
      sound = expect(parser, ES_PART_MESSAGE, (uint32_t)es_load_number(part.data, ES_SIZE_BYTES));
      if (sound && parser->need > input_bytes(client)) return ES_ERROR_TOO_LARGE;
      break;
    case ES_PART_MESSAGE:
      sound = on_message(client, parser->need) &&
              (parser->left > 0 && is_of_this_session(client) ? expect(parser, ES_PART_SIZE, ES_SIZE_BYTES)
                                                              : skip_frame(parser));
      break;
    default:
      if (!parser->skipping && parser->kind == FRAME_KIND_WELCOME) es_read_welcome(client, part);
      if (!parser->skipping && parser->kind == FRAME_KIND_NOTICE) es_link_notice(client, part);
      *parser = (es_parser){.need = ES_FRAME_HEADER_BYTES};
  }
  return sound ? ES_ERROR_NONE : ES_ERROR_DISCONNECTED;
}

void es_receive(es_client *client, const uint8_t *bytes, size_t size, es_time now) {
  es_parser *parser = &client->parser;
  client->now = now;
  while (!es_link_check(client) && client->socket_open) {
    const uint32_t taken = (uint32_t)es_min(size, parser->need - parser->have);
    if (taken > 0) {
      if (!parser->skipping) memcpy(client->input + parser->have, bytes, taken);
      parser->have += taken;
      bytes += taken;
      size -= taken;
    }
    if (parser->have < parser->need) return;
    parser->have = 0;
    const es_error error = on_part(client);
    if (error) es_link_fail(client, error);
  }
}
