/* From the caller's message to a record in the outbox. */
#include "core.h"

typedef struct {
  const es_message *message;
  const char *topic;
  es_bytes permit;
  int64_t time_ms;
  size_t content_bytes;
} draft;

static void put_text_field(es_writer *writer, unsigned field, const char *text) {
  if (text) es_put_bytes_field(writer, field, text, strlen(text));
}

static void put_header(es_writer *writer, const es_header *header) {
  put_text_field(writer, Header_name, header->name);
  put_text_field(writer, Header_value, header->value);
}

static void put_content(es_writer *writer, const draft *draft) {
  const es_message *message = draft->message;
  put_text_field(writer, Content_topic, draft->topic);
  es_put_bytes_field(writer, Content_payload, message->payload, message->payload_size);
  put_text_field(writer, Content_content_type, message->content_type);
  for (size_t i = 0; i < message->header_count && writer->size <= ES_MAX_FRAME_BYTES; i++) {
    es_writer counter = {0};
    put_header(&counter, &message->headers[i]);
    es_put_field_head(writer, Content_headers, counter.size);
    put_header(writer, &message->headers[i]);
  }
  es_put_number_field(writer, Content_captured_at_ms, (uint64_t)draft->time_ms);
  es_put_number_field(writer, Content_retain, message->retain);
  es_put_number_field(writer, Content_expects_reply, message->expects_reply);
}

static void put_record(es_writer *writer, es_entry *entry, const draft *draft) {
  for (size_t i = 0; i < ES_ENTRY_NUMBERS; i++) es_put_varint(writer, entry->numbers[i]);
  entry->publish_at = (uint32_t)writer->size;
  es_put_field_head(writer, Publish_content, draft->content_bytes);
  es_writer content = {.appender = writer->appender};
  if (writer->appender) put_content(&content, draft);
  writer->size += draft->content_bytes;
  es_put_number_field(writer, Publish_ttl_ms, draft->message->ttl_ms);
  es_put_bytes_field(writer, Publish_reply_permit, draft->permit.data, draft->permit.size);
}

static es_error make_room(es_client *client, size_t record_bytes, size_t publish_bytes) {
  const uint32_t most = client->config.outbox_messages;
  const uint64_t most_bytes = client->config.outbox_bytes;
  if (most_bytes && publish_bytes > most_bytes) return ES_ERROR_TOO_LARGE;
  for (;;) {
    const bool full = (most && client->pending >= most) ||
                      (most_bytes && client->pending_bytes + publish_bytes > most_bytes);
    const es_error error = full ? ES_ERROR_OUTBOX_FULL : es_store_make_room(client, record_bytes);
    if (error != ES_ERROR_OUTBOX_FULL || !client->config.drop_oldest || !client->oldest.record.kind)
      return error;
    es_outbox_drop_oldest(client);
  }
}

static es_error add(es_client *client, es_id *id, draft *draft) {
  const es_message *message = draft->message;
  if (client->state == ES_STOPPED) return client->error;
  /* A callback that published for each dropped message would never end. */
  if (client->dropping) return ES_ERROR_OUTBOX_FULL;
  if ((message->payload_size && !message->payload) || (message->header_count && !message->headers)) {
    return ES_ERROR_BAD_ARGUMENT;
  }
  if (!es_is_topic(draft->topic, false)) return ES_ERROR_BAD_TOPIC;
  const uint32_t payload_limit =
      client->limits.payload_bytes ? client->limits.payload_bytes : ES_MAX_FRAME_BYTES;
  if (message->payload_size > payload_limit) return ES_ERROR_TOO_LARGE;

  draft->time_ms = message->time_ms ? message->time_ms : client->now.wall_ms;
  if (draft->time_ms == 0 && client->has_worker_time) draft->time_ms = (int64_t)es_floor_ms(client);
  const bool kept = client->config.keep_stream;
  uint64_t *last = kept ? &client->progress.kept_last : &client->last_number;
  es_entry entry = {.flags = (client->has_worker_time ? ES_ENTRY_WORKER_TIME : 0) |
                             (message->expects_reply ? ES_ENTRY_REQUEST : 0),
                    .stream = kept ? 0 : client->stream,
                    .number = *last + 1,
                    .uptime_ms = es_uptime_ms(client),
                    .floor_ms = es_floor_ms(client),
                    .wall_ms = (uint64_t)client->now.wall_ms};

  es_writer counter = {0};
  put_content(&counter, draft);
  draft->content_bytes = counter.size;
  counter.size = 0;
  put_record(&counter, &entry, draft);
  if (counter.size > es_store_largest_record(client) ||
      counter.size - entry.publish_at + ES_SENDING_BYTES + ES_FRAMING_BYTES > client->config.output_bytes) {
    return ES_ERROR_TOO_LARGE;
  }
  const es_error error = make_room(client, counter.size, counter.size - entry.publish_at);
  if (error) return error;

  es_appender appender;
  entry.record = es_log_open(&appender, &client->outbox_log, ES_RECORD_MESSAGE, counter.size);
  put_record(&(es_writer){.appender = &appender}, &entry, draft);
  if (!es_log_close(&appender)) return ES_ERROR_STORAGE;
  ++*last;
  client->pending++;
  client->pending_bytes += es_publish_bytes(&entry);
  if (!client->oldest.record.kind) client->oldest = entry;
  if (!client->unsent.record.kind) client->unsent = entry;
  if (message->expects_reply) es_listen_for_replies(client);
  uint64_t stream;
  const uint64_t number = es_entry_number(client, &entry, &stream);
  if (id) *id = es_make_id(stream, number);
  return ES_ERROR_NONE;
}

es_error es_publish(es_client *client, es_id *id, const es_message *message, es_time now) {
  client->now = now;
  return add(client, id, &(draft){message, .topic = message->topic});
}

es_error es_reply(es_client *client, es_id *id, const es_origin *request, const es_message *message,
                  es_time now) {
  client->now = now;
  if (request->permit_size == 0 || request->permit_size > ES_MAX_PERMIT_BYTES) return ES_ERROR_BAD_ARGUMENT;
  char topic[sizeof WIRE_repliesTopic + ES_ID_TEXT_BYTES] = WIRE_repliesTopic "/";
  es_format_id(topic + sizeof WIRE_repliesTopic, request->from, &request->id);
  return add(client, id, &(draft){message, topic, .permit = {request->permit, request->permit_size}});
}
