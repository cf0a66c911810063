/* The messages that have no receipt yet. They are in storage; memory holds only the oldest and the next to
 * send. */
#include "core.h"

enum { TOPIC_BYTES = 256 };

es_id es_make_id(uint64_t stream, uint64_t number) {
  es_id id = {.number = number};
  es_store_number(id.stream, sizeof id.stream, stream);
  return id;
}

uint64_t es_entry_number(const es_client *client, const es_entry *entry, uint64_t *stream) {
  *stream = entry->stream;
  if (entry->stream != 0) return entry->number;
  const es_progress *progress = &client->progress;
  const es_span *span = entry->number > progress->kept.base ? &progress->kept : &progress->kept_before;
  *stream = span->stream;
  return entry->number - span->base;
}

static bool read_entry(const es_client *client, es_entry *entry) {
  uint8_t bytes[ES_ENTRY_NUMBERS * ES_MAX_VARINT_BYTES];
  es_bytes input = {bytes, (size_t)es_min(entry->record.size, sizeof bytes)};
  if (!es_log_read(&client->outbox_log, &entry->record, 0, bytes, input.size)) return false;
  for (size_t i = 0; i < ES_ENTRY_NUMBERS; i++) {
    if (!es_take_varint(&input, &entry->numbers[i])) return false;
  }
  entry->publish_at = (uint32_t)(input.data - bytes);
  return entry->number > (entry->stream != 0 ? 0 : client->progress.kept_before.base);
}

static void find_entry(const es_client *client, es_entry *entry, es_place from) {
  while (es_log_next(&client->outbox_log, &from, ES_RECORD_MESSAGE, &entry->record)) {
    if (read_entry(client, entry)) return;
  }
  entry->record.kind = 0;
}

void es_outbox_advance(es_client *client, es_entry *entry) {
  find_entry(client, entry, es_log_after(&client->outbox_log, &entry->record));
}

void es_outbox_load(es_client *client) {
  es_progress *progress = &client->progress;
  es_place tail = es_log_start(&client->outbox_log);
  if (progress->tail_sequence >= tail.sequence) {
    tail = (es_place){(uint32_t)es_min(progress->tail_sequence, UINT32_MAX), (uint32_t)progress->tail_offset};
  }
  find_entry(client, &client->oldest, tail);
  client->unsent = client->oldest;
  client->uses_kept_stream = client->config.keep_stream;
  for (es_entry entry = client->oldest; entry.record.kind; es_outbox_advance(client, &entry)) {
    client->pending++;
    client->pending_bytes += es_publish_bytes(&entry);
    progress->uptime_ms = es_max(progress->uptime_ms, entry.uptime_ms);
    progress->floor_ms = es_max(progress->floor_ms, entry.floor_ms);
    if (entry.stream != 0) continue;
    client->uses_kept_stream = true;
    progress->kept_last = es_max(progress->kept_last, entry.number);
  }
  client->stream = es_random_number(client, 8);
  /* By this storage, the kept stream has never been sent. But if this is a backup, it may have been since. */
  client->kept_stream_is_new = progress->kept_sent <= progress->kept.base;
  if (client->kept_stream_is_new) progress->kept.stream = es_random_number(client, 8);
}

bool es_check_kept_stream(es_client *client, uint64_t worker_number) {
  es_progress *progress = &client->progress;
  const es_span span = progress->kept;

  const uint64_t index = span.base + worker_number;
  /* Of a stream that the worker does not know, it cannot say which numbers were used. */
  const bool known = worker_number > 0 || client->kept_stream_is_new;
  if (known && index >= es_min(progress->kept_done, progress->kept_sent) && index <= progress->kept_sent)
    return true;
  client->kept_stream_is_new = true;
  /* The span before is done with: nothing of this one was sent until it was. */
  if (progress->kept_sent > span.base) progress->kept_before = span;
  progress->kept = (es_span){es_random_number(client, 8), progress->kept_sent};
  es_emit(client,
          &(es_event){ES_EVENT_RENUMBERED, .id = es_make_id(span.stream, progress->kept_sent - span.base + 1),
                      .new_id = es_make_id(progress->kept.stream, 1)});
  return false;
}

uint32_t es_sendable_bytes(const es_client *client, const es_entry *entry) {
  const uint32_t size = es_publish_bytes(entry);
  const uint64_t room = es_min(client->limits.bytes, client->config.output_bytes - ES_FRAMING_BYTES);
  return size + ES_SENDING_BYTES <= room ? size : 0;
}

static bool oldest_was_sent(const es_client *client) {
  const es_record *oldest = &client->oldest.record, *unsent = &client->unsent.record;
  if (!oldest->kind || !unsent->kind) return oldest->kind;
  if (oldest->place.sequence != unsent->place.sequence)
    return oldest->place.sequence < unsent->place.sequence;
  return oldest->place.offset < unsent->place.offset;
}

static void remove_oldest(es_client *client) {
  if (client->oldest.stream == 0) client->progress.kept_done = client->oldest.number;
  client->pending--;
  client->pending_bytes -= es_publish_bytes(&client->oldest);
  es_outbox_advance(client, &client->oldest);
  if (!oldest_was_sent(client)) client->unsent = client->oldest;
  /* Records that have decayed since the start are passed over, and so never counted down. */
  if (!client->oldest.record.kind && !client->medium.failed) client->pending_bytes = client->pending = 0;
  es_save_progress_soon(client);
}

static void refuse_oldest(es_client *client, es_error error) {
  const es_entry *entry = &client->oldest;
  /* The Publish begins with its content, and that with its topic: two keys and two sizes come first. */
  uint8_t start[TOPIC_BYTES + 8];
  es_bytes topic = {start, (size_t)es_min(es_publish_bytes(entry), sizeof start)};
  if (!es_log_read(&client->outbox_log, &entry->record, entry->publish_at, start, topic.size)) topic.size = 0;
  uint64_t size = 0, stream;
  for (int i = 0; i < 4; i++) es_take_varint(&topic, &size);
  topic.size = (size_t)es_min(es_min(size, topic.size), TOPIC_BYTES);
  const uint64_t number = es_entry_number(client, entry, &stream);
  remove_oldest(client);
  es_emit(client, &(es_event){ES_EVENT_REFUSED, .error = (uint8_t)error, .id = es_make_id(stream, number),
                              .topic = topic});
}

bool es_outbox_pass_decayed(es_client *client) {
  if (oldest_was_sent(client) || client->medium.failed) return false;
  refuse_oldest(client, ES_ERROR_STORAGE);
  return true;
}

/* The worker learns of it from `held_before`, and publishes a gap. */
void es_outbox_drop_oldest(es_client *client) {
  es_flight *flight = &client->session.flight;
  if (oldest_was_sent(client)) {
    uint64_t stream;
    flight->last_dropped = es_entry_number(client, &client->oldest, &stream);
    flight->dropped_bytes += es_sendable_bytes(client, &client->oldest) + ES_SENDING_BYTES;
  }
  client->dropping = true;
  refuse_oldest(client, ES_ERROR_DROPPED);
  client->dropping = false;
}

typedef struct {
  uint64_t first, last, reason;
} refusal;

/* After the last one, gives one that no number reaches. */
static refusal take_refusal(es_bytes *receipt) {
  es_bytes next;
  if (!es_take_repeated(receipt, Receipt_refusals, &next)) return (refusal){UINT64_MAX, UINT64_MAX, 0};
  return (refusal){es_number_field(next, Refusal_first), es_number_field(next, Refusal_last),
                   es_number_field(next, Refusal_reason)};
}

/* One pass over the messages and the refusals together relies on this. */
static bool has_ordered_refusals(es_bytes receipt) {
  for (uint64_t first = 0; first != UINT64_MAX;) {
    const refusal next = take_refusal(&receipt);
    if (next.first < first) return false;
    first = next.first;
  }
  return true;
}

static void report_stored(es_client *client, es_event *run) {
  if (run->count > 0) es_emit(client, run);
  run->count = 0;
}

bool es_outbox_receipt(es_client *client, es_bytes receipt) {
  es_flight *flight = &client->session.flight;
  const es_bytes stream_id = es_bytes_field(receipt, Receipt_stream);
  if (!es_is_well_formed(receipt) || stream_id.size != 8 || !has_ordered_refusals(receipt)) return false;
  const uint64_t through = es_min(es_number_field(receipt, Receipt_through), flight->last);
  if (es_load_number(stream_id.data, 8) != flight->stream || through <= flight->done) return true;

  es_event run = {.kind = ES_EVENT_RECEIPT};
  refusal refused = take_refusal(&receipt);
  /* A callback may publish, and so drop the oldest. Hence nothing about it is kept across one. */
  while (oldest_was_sent(client)) {
    uint64_t stream;
    const uint64_t number = es_entry_number(client, &client->oldest, &stream);
    if (number > through) break;
    while (refused.last < number) refused = take_refusal(&receipt);
    const bool stored = number < refused.first;
    if (!stored && run.count > 0) {
      report_stored(client, &run);
      continue;
    }
    flight->bytes -= es_sendable_bytes(client, &client->oldest) + ES_SENDING_BYTES;
    if (stored) {
      if (run.count++ == 0) run.id = es_make_id(stream, number);
      remove_oldest(client);
    } else {
      refuse_oldest(client, es_error_of_reason(refused.reason, ES_ERROR_REFUSED));
    }
  }
  flight->done = through;
  if (through >= flight->last_dropped) {
    flight->bytes -= flight->dropped_bytes;
    flight->dropped_bytes = 0;
  }
  if (through == flight->last) flight->bytes = 0;
  report_stored(client, &run);
  return true;
}
