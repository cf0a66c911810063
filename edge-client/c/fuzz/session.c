/* What the gateway sends. With SEALED, the input's messages are sealed first, as by a worker that has gone
 * wrong. */
#include "steps.h"

static void use_event(const es_event *event) {
  const es_delivery *delivery = event->delivery;
  if (!delivery) return;
  if (SEALED) landmark("a delivery was read");
  hash_of(delivery->payload.data, delivery->payload.size);
  hash_of(delivery->content_type.data, delivery->content_type.size);
  for (es_bytes rest = delivery->headers, name, value; es_next_header(&rest, &name, &value);) {
    hash_of(name.data, name.size);
    hash_of(value.data, value.size);
  }
  es_reply(rig.client, NULL, &delivery->origin, &(es_message){0}, rig.now);
  es_ack(rig.client, event->subscription, delivery->ack_token);
}

/* The model worker answers hellos. It would rightly object to all else, after what the client has been told.
 */
static void answer_hellos(void) {
  uint8_t output[ES_MIN_OUTPUT_BYTES];
  for (int turn = 0; turn < 4; turn++) {
    es_receive(rig.client, worker.output, worker.output_size, rig.now);
    worker.output_size = 0;
    uint32_t wait_ms;
    if (es_poll(rig.client, &wait_ms, rig.now) == ES_SOCKET_OPEN) es_socket_opened(rig.client, rig.now);
    const size_t size = es_output(rig.client, output, rig.now);
    if (size > 0 && output[0] == FRAME_KIND_HELLO) worker_take((es_bytes){output, size});
  }
}

/* No fuzzer would guess the stream's id, so it stands wherever the input has this word. */
static void send_sealed(uint8_t kind, es_bytes bytes) {
  WRITER(message);
  es_put(&message, bytes.data, bytes.size);
  for (size_t at = 0; at + 8 <= message.size; at++) {
    if (memcmp(message.data + at, "STREAMID", 8) == 0)
      es_store_number(message.data + at, 8, rig.client->session.flight.stream);
  }
  worker_send(kind, &message);
}

static void send_with_session(uint8_t kind, es_bytes bytes) {
  uint8_t body[4 + 255];
  es_store_number(body, 4, rig.client->session.id);
  memcpy(body + 4, bytes.data, bytes.size);
  worker_send_frame(kind, body, 4 + bytes.size);
}

static void take(uint8_t kind, es_bytes bytes) {
  const uint8_t frame_kind = 1 + kind / 8 % 5;
  switch (kind % 8) {
    case 0:
    case 1:
      if (SEALED) send_sealed(kind % 8 ? FRAME_KIND_DATA : FRAME_KIND_CONTROL, bytes);
      if (!SEALED) es_receive(rig.client, bytes.data, bytes.size, rig.now);
      break;
    case 2:
      if (SEALED) worker.welcome_suffix = (es_bytes){bytes.data, es_min(bytes.size, 128)};
      if (!SEALED) send_with_session(frame_kind, bytes);
      break;
    case 3:
      worker_send_frame(frame_kind, bytes.data, bytes.size);
      break;
    case 4:
      rig.now.monotonic_ms += 200 * bytes.size;
      break;
    case 5:
      rig_publish(NULL, 0, bytes.size);
      break;
    case 6:
      es_unsubscribe(rig.client, rig.last[ES_EVENT_SUBSCRIBED].subscription, kind & 8);
      break;
    default:
      /* With 8, the client is left waiting for a welcome. */
      worker.silent = kind & 8;
      rig_cut_socket();
      rig.now.monotonic_ms += 30000;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  random_state = 1;
  rig_reset(ES_ACCESS_CREDENTIAL + data[0] % 3);
  rig.config.keep_stream = data[0] & 4;
  rig.config.drop_oldest = data[0] & 8;
  rig.config.outbox_messages = 6;
  rig.config.max_delivery_bytes = 64;
  rig.config.output_bytes = ES_MIN_OUTPUT_BYTES;
  rig.on_event = use_event;
  worker.withholds_receipts = true;
  uint32_t subscription;
  CHECK(rig_start() == ES_ERROR_NONE);
  es_subscribe(rig.client, &subscription, &(es_subscription){"a/#", .durable = true});
  for (int i = 0; i < 3; i++)
    es_publish(rig.client, NULL, &(es_message){"b", .expects_reply = true}, rig.now);
  rig_run(0);
  es_bytes input = {data + 1, size - 1}, bytes;
  for (uint8_t kind; take_step(&input, &kind, &bytes);) {
    take(kind, bytes);
    answer_hellos();
    worker.silent = false;
  }
  if (!SEALED && rig_status().error == ES_ERROR_BUSY) landmark("a notice was read");
  /* Only a sealed word can stop a client, or take a message from it. */
  if (!SEALED) CHECK(rig_status().state != ES_STOPPED && rig.stored == 0);
  return 0;
}
