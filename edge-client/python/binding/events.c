#include "events.h"

#include <stdlib.h>
#include <string.h>

/* `Event` in _core.py has these in the same order. After them come `part_count` parts, each with its size
 * first: the id, the topic, and for a delivery its payload, content type, origin and headers. */
typedef struct {
  int64_t kind, state, error, retry_in_ms, subscription, count, expired, overflowed, interrupted;
  int64_t ack_token, time_ms, received_at_ms, retained, part_count;
} event_numbers;

static void append(event_log *log, const void *bytes, size_t size) {
  if (log->out_of_memory || size == 0) return;
  if (size > log->capacity - log->size) {
    size_t capacity = 2 * (log->size + size);
    uint8_t *data = realloc(log->data, capacity);
    log->out_of_memory = !data;
    if (!data) return;
    log->data = data;
    log->capacity = capacity;
  }
  memcpy(log->data + log->size, bytes, size);
  log->size += size;
}

static void append_part(event_log *log, const void *bytes, size_t size) {
  uint32_t prefix = (uint32_t)size;
  append(log, &prefix, sizeof prefix);
  append(log, bytes, size);
}

static void append_id(event_log *log, const char *name, const es_id *id) {
  char text[ES_ID_TEXT_BYTES];
  append_part(log, text, es_format_id(text, name, id));
}

static void append_delivery(event_log *log, event_numbers numbers, const es_delivery *delivery) {
  es_bytes name;
  es_bytes value;
  numbers.ack_token = (int64_t)delivery->ack_token;
  numbers.time_ms = delivery->time_ms;
  numbers.received_at_ms = (int64_t)delivery->received_at_ms;
  numbers.retained = delivery->retained;
  numbers.part_count = 5;
  for (es_bytes rest = delivery->headers; es_next_header(&rest, &name, &value);) numbers.part_count += 2;
  append(log, &numbers, sizeof numbers);

  const es_origin *origin = &delivery->origin;
  append_id(log, origin->from, &origin->id);
  append_part(log, delivery->topic.data, delivery->topic.size);
  append_part(log, delivery->payload.data, delivery->payload.size);
  append_part(log, delivery->content_type.data, delivery->content_type.size);
  append_part(log, origin, origin->permit_size ? sizeof *origin : 0);
  for (es_bytes rest = delivery->headers; es_next_header(&rest, &name, &value);) {
    append_part(log, name.data, name.size);
    append_part(log, value.data, value.size);
  }
}

void log_event(event_log *log, const char *name, const es_event *event) {
  event_numbers numbers = {.kind = event->kind,
                           .state = event->state,
                           .error = event->error,
                           .retry_in_ms = event->retry_in_ms,
                           .subscription = event->subscription,
                           .count = event->count,
                           .expired = (int64_t)event->expired,
                           .overflowed = (int64_t)event->overflowed,
                           .interrupted = event->interrupted,
                           .part_count = 2};
  if (event->kind == ES_EVENT_DELIVERY || event->kind == ES_EVENT_REPLY) {
    append_delivery(log, numbers, event->delivery);
    return;
  }
  append(log, &numbers, sizeof numbers);
  append_id(log, name, &event->id);
  append_part(log, event->topic.data, event->topic.size);
}
