/* The identity and the progress of the outbox, in storage.
 *
 * The first two sectors are a log of identity records, of which only the last counts. The others are the
 * outbox's log, in which each sector begins with a progress record. An identity record ends with the progress
 * too, so that there is somewhere to put it when the outbox is full. */
#include "core.h"

enum { IDENTITY_SECTORS = 2, PROGRESS_BYTES = ES_PROGRESS_NUMBERS * ES_MAX_VARINT_BYTES };
/* Progress that is lost costs only a resend, so many receipts share one record. */
enum { SAVE_DELAY_MS = 1000 };
enum { LONG_RUN_MS = 10000 };

_Static_assert(sizeof(es_identity) == 770, "the stored layout has changed, and needs a new version in log.c");
_Static_assert(sizeof(es_progress) == sizeof(uint64_t[ES_PROGRESS_NUMBERS]), "every field must be stored");
_Static_assert(ES_SECTOR_HEADER_BYTES + ES_RECORD_OVERHEAD_BYTES + sizeof(es_identity) + PROGRESS_BYTES <=
                   ES_MIN_SECTOR_BYTES,
               "an identity must fit in the smallest sector");

static bool find_last(const es_log *log, es_record_kind kind, es_record *last) {
  last->kind = 0;
  es_place from = {log->end.sequence, 0};
  for (es_record record; es_log_next(log, &from, kind, &record);) *last = record;
  return last->kind != 0;
}

static void load_progress(es_client *client, const es_log *log, const es_record *record, uint32_t offset) {
  uint8_t bytes[PROGRESS_BYTES];
  es_bytes input = {bytes, (size_t)es_min(record->size - offset, sizeof bytes)};
  if (!es_log_read(log, record, offset, bytes, input.size)) return;
  es_progress progress;
  for (size_t i = 0; i < ES_PROGRESS_NUMBERS; i++) {
    if (!es_take_varint(&input, &progress.numbers[i])) return;
  }
  if (progress.generation > client->progress.generation) client->progress = progress;
}

void es_store_load(es_client *client) {
  es_identity *identity = &client->identity;
  es_log_mount(&client->identity_log, &client->medium, 0, IDENTITY_SECTORS);
  es_log_mount(&client->outbox_log, &client->medium, IDENTITY_SECTORS,
               client->config.storage->sectors - IDENTITY_SECTORS);
  es_record record;
  if (find_last(&client->identity_log, ES_RECORD_IDENTITY, &record) && record.size >= sizeof *identity) {
    es_log_read(&client->identity_log, &record, 0, identity, sizeof *identity);
    identity->name[ES_MAX_NAME_BYTES] = identity->gateway[ES_MAX_GATEWAY_BYTES] = 0;
    load_progress(client, &client->identity_log, &record, sizeof *identity);
  }
  if (find_last(&client->outbox_log, ES_RECORD_PROGRESS, &record)) {
    load_progress(client, &client->outbox_log, &record, 0);
  }
}

/* Appends the progress, after the identity if this is the identity's log. */
static bool append(es_client *client, es_log *log) {
  /* Progress speaks of messages, which must not be lost while it survives. */
  if (!es_medium_sync(&client->medium)) return false;
  es_progress *progress = &client->progress;
  const es_place tail = client->oldest.record.kind ? client->oldest.record.place : client->outbox_log.end;
  progress->generation++;
  progress->tail_sequence = tail.sequence;
  progress->tail_offset = tail.offset;
  progress->uptime_ms = es_uptime_ms(client);
  progress->floor_ms = es_floor_ms(client);
  uint8_t bytes[PROGRESS_BYTES];
  es_writer writer = {.data = bytes};
  for (size_t i = 0; i < ES_PROGRESS_NUMBERS; i++) es_put_varint(&writer, progress->numbers[i]);

  const size_t identity_bytes = log == &client->identity_log ? sizeof client->identity : 0;
  es_appender appender;
  es_log_open(&appender, log, identity_bytes ? ES_RECORD_IDENTITY : ES_RECORD_PROGRESS,
              identity_bytes + writer.size);
  es_log_put(&appender, (const uint8_t *)&client->identity, identity_bytes);
  es_log_put(&appender, bytes, writer.size);
  client->save_at_ms = 0;
  es_log_close(&appender);
  es_forget_bytes(appender.stage, sizeof appender.stage);
  return es_medium_sync(&client->medium);
}

bool es_save_identity(es_client *client) {
  es_log *log = &client->identity_log;
  /* The caller has changed what it holds in memory, and cannot go on without this. */
  if (!es_log_fits(log, sizeof client->identity + PROGRESS_BYTES) && !es_log_begin_sector(log)) {
    client->medium.failed = true;
  }
  return append(client, log);
}

static es_error begin_outbox_sector(es_client *client) {
  es_log *log = &client->outbox_log;
  const es_record *oldest = &client->oldest.record;
  if (oldest->kind && log->end.sequence + 1 - oldest->place.sequence >= log->sectors)
    return ES_ERROR_OUTBOX_FULL;
  return es_log_begin_sector(log) && append(client, log) ? ES_ERROR_NONE : ES_ERROR_STORAGE;
}

bool es_save_progress(es_client *client) {
  if (es_log_fits(&client->outbox_log, PROGRESS_BYTES)) return append(client, &client->outbox_log);
  return begin_outbox_sector(client) == ES_ERROR_NONE || es_save_identity(client);
}

void es_save_progress_soon(es_client *client) {
  if (client->save_at_ms == 0) client->save_at_ms = client->now.monotonic_ms + SAVE_DELAY_MS;
}

void es_save_at_close(es_client *client) {
  /* A later start learns from the clocks how long its messages had waited already. That is worth no erase,
   * and no record after a short run: a device may wake every minute through a long outage. */
  const bool clocks_matter = client->pending > 0 &&
                             es_uptime_ms(client) - client->started_at_ms >= LONG_RUN_MS &&
                             es_log_fits(&client->outbox_log, PROGRESS_BYTES);
  if (client->save_at_ms || clocks_matter) es_save_progress(client);
}

es_error es_store_make_room(es_client *client, size_t size) {
  return es_log_fits(&client->outbox_log, size) ? ES_ERROR_NONE : begin_outbox_sector(client);
}

size_t es_store_largest_record(const es_client *client) {
  return client->config.storage->sector_bytes - ES_SECTOR_HEADER_BYTES - 2 * ES_RECORD_OVERHEAD_BYTES -
         PROGRESS_BYTES - ES_MAX_WRITE_BYTES;
}
