/* Images of storage. A real one is changed both byte by byte and by records whose checksums are right. */
#include "steps.h"

static void append(es_log *log, es_record_kind kind, es_bytes first, es_bytes second) {
  const size_t size = first.size + second.size;
  if (!es_log_fits(log, size) && !(es_log_begin_sector(log) && es_log_fits(log, size))) return;
  es_appender appender;
  es_log_open(&appender, log, kind, size);
  es_log_put(&appender, first.data, first.size);
  es_log_put(&appender, second.data, second.size);
  es_log_close(&appender);
}

/* The first two bytes say where the others go. */
static void overwrite(uint8_t *target, size_t size, es_bytes bytes) {
  if (bytes.size < 2) return;
  const size_t at = es_load_number(bytes.data, 2) % size;
  memcpy(target + at, bytes.data + 2, es_min(bytes.size - 2, size - at));
}

static void change_image(es_bytes input) {
  es_client *client = rig.client;
  const es_bytes identity = {(const uint8_t *)&client->identity, sizeof client->identity},
                 nothing = {input.data, 0};
  es_bytes bytes;
  for (uint8_t kind; take_step(&input, &kind, &bytes);) {
    if (kind % 6 == 0) overwrite(*flash.image.bytes, (size_t)flash.storage.sectors * SECTOR_BYTES, bytes);
    if (kind % 6 == 1) overwrite((uint8_t *)&client->identity, identity.size, bytes);
    if (kind % 6 == 2)
      append(&client->identity_log, ES_RECORD_IDENTITY, kind & 64 ? nothing : identity, bytes);
    if (kind % 6 == 3) append(&client->outbox_log, ES_RECORD_PROGRESS, nothing, bytes);
    if (kind % 6 == 4) append(&client->outbox_log, ES_RECORD_MESSAGE, nothing, bytes);
    if (kind % 6 == 5) es_log_begin_sector(&client->outbox_log);
  }
  /* What now reads as erased counts as erased. */
  memset(flash.image.used, false, sizeof flash.image.used);
}

/* The model worker would object to these messages, so this answers for it, and refuses each first one. */
static void answer_messages(void) {
  const es_flight *flight = &rig.client->session.flight;
  WRITER(control);
  const size_t receipt = es_begin_nested(&control, WorkerControl_receipts);
  es_put_bytes_field(&control, Receipt_stream, es_make_id(flight->stream, 0).stream, 8);
  es_put_number_field(&control, Receipt_through, flight->last);
  const size_t refusal = es_begin_nested(&control, Receipt_refusals);
  es_put_number_field(&control, Refusal_last, flight->done + 1);
  es_end_nested(&control, refusal);
  es_end_nested(&control, receipt);
  if (worker.session.ready) worker_send(FRAME_KIND_CONTROL, &control);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  random_state = 1;
  rig_reset(ES_ACCESS_INVITE);
  rig.config.keep_stream = data[0] & 1;
  rig.config.drop_oldest = data[0] & 2;
  worker.loses_data = true;
  CHECK(rig_start() == ES_ERROR_NONE);
  rig_publish(NULL, 0, 100);
  rig_run(0);
  change_image((es_bytes){data + 1, size - 1});

  if (data[0] & 4) rig.config.access = NULL;
  if (rig_start() != ES_ERROR_NONE) return 0;
  /* The model worker knows only one name. */
  rig.reachable = memcmp(rig.client->identity.name, worker.name, ES_MAX_NAME_BYTES) == 0;
  for (uint32_t turn = 0; turn < 6; turn++) {
    rig_publish(NULL, turn, 400);
    rig_run(1000);
    answer_messages();
  }
  if (rig.events[ES_EVENT_REFUSED] > 1) landmark("stored messages were sent");
  es_close(rig.client, rig.now);
  return 0;
}
