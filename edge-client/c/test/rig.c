#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

struct rig rig;
static uint8_t memory[ES_MEMORY_BYTES(16, 1024) + 1], output[ES_MAX_FRAME_BYTES];

void fail(const char *what, const char *file, int line) {
  fprintf(stderr, "%s:%d: %s %s\n", file, line, what, rig.context ? rig.context : "");
  exit(1);
}

static void keep_topic(es_bytes topic) {
  const size_t size = es_min(topic.size, sizeof rig.topic - 1);
  memcpy(rig.topic, topic.data, size);
  rig.topic[size] = 0;
}

static void on_event(void *context, const es_event *event) {
  (void)context;
  rig.last[event->kind] = *event;
  rig.events[event->kind]++;
  if (event->kind == ES_EVENT_RECEIPT) rig.stored += event->count;
  if (event->kind == ES_EVENT_REFUSED) keep_topic(event->topic);
  if (event->delivery) {
    keep_topic(event->delivery->topic);
    rig.ack_token = event->delivery->ack_token;
  }
  if (rig.on_event) rig.on_event(event);
}

void rig_reset(es_access_kind kind) {
  static const uint8_t base_point[32] = {9};
  flash_reset(6, 4, false);
  worker_reset();
  rig = (struct rig){
      .config = {&toy_crypto, &flash.storage, &rig.access, .on_event = on_event, .max_delivery_bytes = 1024,
                 .output_bytes = 1024, .max_subscriptions = 16},
      .access = {(uint8_t)kind, es_suite_by_name(SUITE)->id, .name = NAME, .gateway = "ws://model/"},
      .worker_ms = 1800000000000,
      .reachable = true};
  memcpy(rig.access.secret, kind == ES_ACCESS_GROUP ? worker.group_secret : worker.invite, 32);
  toy_crypto.x25519(NULL, rig.access.public_key, worker.group_private_key, base_point);
  if (kind != ES_ACCESS_CREDENTIAL) return;
  memcpy(worker.secret, worker.invite, 32);
  worker.enrolled = true;
}

static void drop_socket(void) {
  rig.socket_open = worker.cuts_socket = false;
  worker.output_size = 0;
  memset(&worker.session, 0, sizeof worker.session);
}

void rig_cut_socket(void) {
  drop_socket();
  es_socket_closed(rig.client, rig.now);
}

es_error rig_start(void) {
  drop_socket();
  rig.now.monotonic_ms = next_random() % 100000;
  memset(memory, 0xa5, sizeof memory);
  /* At an odd address, and ending where the array does, so that a sanitizer sees an overrun. */
  const size_t size = es_memory_bytes(&rig.config);
  return es_start(&rig.client, memory + sizeof memory - size, size, &rig.config, rig.now);
}

void rig_sleep(uint64_t duration_ms) {
  rig.worker_ms += duration_ms;
  if (rig.now.wall_ms) rig.now.wall_ms += (int64_t)duration_ms;
}

static void send_output(void) {
  uint8_t *buffer = output + sizeof output - rig.config.output_bytes;
  for (size_t size; (size = es_output(rig.client, buffer, rig.now)) > 0;) {
    CHECK(rig.socket_open && size <= rig.config.output_bytes);
    worker_take((es_bytes){buffer, size});
  }
}

static void receive_in_pieces(void) {
  for (size_t at = 0, size; at < worker.output_size; at += size) {
    size = es_min(worker.output_size - at, 1 + next_random() % 90);
    es_receive(rig.client, worker.output + at, size, rig.now);
  }
  worker.output_size = 0;
}

static void open_socket(void) {
  CHECK(!rig.socket_open);
  rig.sockets++;
  rig.socket_open = rig.reachable;
  (rig.reachable ? es_socket_opened : es_socket_closed)(rig.client, rig.now);
}

void rig_run(uint64_t duration_ms) {
  const uint64_t until_ms = rig.now.monotonic_ms + duration_ms;
  for (unsigned turns = 0;; turns++) {
    PROMISE(turns < 100000, "the client never rests");
    send_output();
    uint32_t wait_ms;
    const es_socket_action action = es_poll(rig.client, &wait_ms, rig.now);
    if (action == ES_SOCKET_CLOSE) {
      drop_socket();
    } else if (action == ES_SOCKET_OPEN) {
      open_socket();
    } else if (worker.cuts_socket || (rig.socket_open && !rig.reachable)) {
      rig_cut_socket();
    } else if (worker.output_size > 0) {
      receive_in_pieces();
    } else if (rig.worker_ms >= rig.next_heartbeat_ms) {
      rig.next_heartbeat_ms = rig.worker_ms + HEARTBEAT_MS;
      worker_heartbeat();
    } else if (wait_ms > 0) {
      if (rig.now.monotonic_ms == until_ms) return;
      const uint64_t step_ms =
          es_min(es_min(wait_ms, until_ms - rig.now.monotonic_ms), rig.next_heartbeat_ms - rig.worker_ms);
      rig.now.monotonic_ms += step_ms;
      rig_sleep(step_ms);
    }
  }
}

void rig_close(void) {
  CHECK(es_close(rig.client, rig.now) == ES_ERROR_NONE);
  send_output();
  drop_socket();
}

es_error rig_publish(es_id *id, uint32_t serial, size_t payload_bytes) {
  static uint8_t payload[ES_MAX_FRAME_BYTES];
  es_store_number(payload, 4, serial);
  return es_publish(rig.client, id,
                    &(es_message){"sensors/" NAME "/t", payload, .payload_size = payload_bytes}, rig.now);
}

es_status_report rig_status(void) {
  es_status_report status;
  es_get_status(rig.client, &status);
  return status;
}
