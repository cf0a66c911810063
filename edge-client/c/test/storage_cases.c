/* Storage that wears, decays and fails, and the two storages for hosts. */
#include <edgeseal/host.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases.h"

CASE(wear_is_even_and_a_wake_costs_no_erase_of_its_own) {
  rig.config.keep_stream = true;
  flash_reset(MOST_SECTORS, 8, false);
  for (uint32_t wake = 0; wake < 400; wake++) {
    OK(rig_start());
    OK(rig_publish(NULL, wake, 16));
    rig_run(0);
    rig_close();
  }
  CHECK(rig.stored == 400 && flash.erases[0] + flash.erases[1] == 2 && flash.erases[2] <= 20);
  for (size_t sector = 3; sector < MOST_SECTORS; sector++) CHECK(flash.erases[2] - flash.erases[sector] <= 1);
}

CASE(waking_with_a_full_outbox_and_no_link_writes_nothing) {
  rig.reachable = false;
  OK(rig_start());
  while (rig_publish(NULL, 0, 16) == ES_ERROR_NONE) continue;
  const unsigned operations = flash.operations;
  OK(rig_start());
  CHECK(rig_publish(NULL, 0, 16) == ES_ERROR_OUTBOX_FULL);
  rig_run(60000);
  rig_close();
  CHECK(flash.operations == operations);
}

/* Made from the descriptions in log.h and state.h, with zlib's CRC-32. Every later release must read it. */
CASE(an_outbox_of_version_1_is_read) {
  static const char sector[] =
      "\x65\x73\x6c\x01\x01\x00\x00\x00\x00\x04\x00\x00\x06\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x00\xe9\x27\x9b\x86\x02\x0f\x00\x00\x01\x01\x20\x32\x00\x00\x00\x00\x0c\x0c\x0b\x77"
      "\x0a\x00\x00\xee\xb8\x8d\xa7\xff\x03\x16\x00\x00\x01\x00\x0c\x28\xf8\xf8\xf0\xc2\xb1\x34\x00\x22"
      "\x09\x0a\x01\x61\x12\x04\x2a\x00\x00\x00\xf5\x56\xd1\x51\xff\xff";
  memcpy(flash.image.bytes[2], sector, sizeof sector - 1);
  go_online();
  const sighting *seen = worker_find(0x77, 2);
  CHECK(rig.stored == 1 && seen && seen->serial == 42 && seen->age_ms == 5000);
}

CASE(a_decayed_message_costs_no_other) {
  OK(rig_start());
  for (uint32_t serial = 0; serial < 3; serial++) OK(rig_publish(NULL, serial, 200));
  flash.image.bytes[2][450] ^= 1;
  go_online();
  CHECK(rig.stored == 2 && worker.gaps == 1 && worker.seen[1].serial == 2);
}

CASE(a_message_that_decays_during_a_run_is_neither_sent_nor_reported_stored) {
  for (int earlier = 0; earlier <= 2; earlier += 2) {
    rig_reset(ES_ACCESS_CREDENTIAL);
    OK(rig_start());
    for (int i = 0; i < earlier; i++) OK(rig_publish(NULL, 9, 4));
    worker.withholds_receipts = true;
    go_online();
    for (uint32_t serial = 1; serial <= 3; serial++) OK(rig_publish(NULL, serial, 40));
    flash.image.bytes[2][rig.client->unsent.record.place.offset + 60] ^= 1;
    worker.withholds_receipts = false;
    worker_send_receipt();
    rig_run(0);
    CHECK(rig.stored == earlier + 2u && worker.seen_count == rig.stored && worker.seen[earlier].serial == 2);
    CHECK(rig_status().pending == 0 && (earlier || rig.last[ES_EVENT_REFUSED].error == ES_ERROR_STORAGE));
  }
}

CASE(storage_of_another_geometry_is_left_alone) {
  go_online();
  const unsigned operations = flash.operations;
  flash.storage.sectors++;
  CHECK(rig_start() == ES_ERROR_STORAGE && flash.operations == operations);
  flash.storage.write_bytes = 3;
  CHECK(rig_start() == ES_ERROR_BAD_ARGUMENT);
}

CASE(a_failed_erase_fails_one_call_and_other_failures_stop_the_client) {
  OK(rig_start());
  flash.refuses_erases = true;
  CHECK(rig_publish(NULL, 0, 4) == ES_ERROR_STORAGE);
  flash.refuses_erases = false;
  OK(rig_publish(NULL, 1, 4));
  flash.refuses_writes = true;
  CHECK(rig_publish(NULL, 2, 4) == ES_ERROR_STORAGE && es_sync(rig.client) == ES_ERROR_STORAGE);
  rig_run(0);
  CHECK(rig_status().state == ES_STOPPED && rig_status().error == ES_ERROR_STORAGE);
  flash.refuses_writes = false;
  OK(rig_start());
  flash.refuses_reads = true;
  rig_run(5000);
  CHECK(rig_status().error == ES_ERROR_STORAGE && rig_start() == ES_ERROR_STORAGE);
  flash.refuses_reads = false;
  go_online();
  CHECK(rig.stored == 1 && worker.seen[0].serial == 1);
}

static es_storage host;
static uint64_t bytes_read;
static unsigned syncs;

static bool counted_read(void *context, uint32_t sector, uint32_t offset, uint8_t *output, size_t size) {
  bytes_read += size;
  return host.read(context, sector, offset, output, size);
}

static bool counted_sync(void *context) {
  syncs++;
  return !host.sync || host.sync(context);
}

static void use_host_storage(void) {
  static es_storage counted;
  counted = host;
  counted.read = counted_read;
  counted.sync = counted_sync;
  rig.config.storage = &counted;
  rig.config.output_bytes = ES_MAX_FRAME_BYTES;
  worker.window_messages = 1024;
  worker.window_bytes = 2 * ES_MAX_FRAME_BYTES;
}

CASE(a_backlog_of_100000_is_read_a_few_times_and_synced_by_the_sector) {
  OK(es_ram_storage_open(&host, 0));
  use_host_storage();
  OK(rig_start());
  for (uint32_t serial = 0; serial < 100000; serial++) OK(rig_publish(NULL, serial, 16));
  go_online();
  CHECK(rig.stored == 100000 && bytes_read < 100000 * (uint64_t)700 && syncs < 50 &&
        worker.data_frames < 400);
  es_ram_storage_close(&host);
}

CASE(a_file_is_private_and_locked_and_carries_large_messages_round_its_ring) {
  char folder[512], path[600];
  snprintf(folder, sizeof folder, "%s/a/b/", scratch_folder);
  snprintf(path, sizeof path, "%sclient.store", folder);
  es_storage second;
  for (uint32_t round = 1; round <= 4; round++) {
    OK(es_file_storage_open(&host, folder, round == 1 ? 1 : 0));
    CHECK(host.sectors == 4 && es_file_storage_open(&second, folder, 0) == ES_ERROR_STORAGE &&
          errno == EWOULDBLOCK);
    use_host_storage();
    go_online();
    CHECK(rig.stored == 3 * (round - 1));
    for (uint32_t serial = 0; serial < 3; serial++) OK(rig_publish(NULL, serial, 262144));
    rig_close();
    es_file_storage_close(&host);
  }
  struct stat status;
  CHECK(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
  CHECK(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700);

  OK(es_file_storage_open(&host, folder, 0));
  CHECK(unlink(path) == 0 && !host.sync(host.context) && errno == ENOENT);
  es_file_storage_close(&host);
  FILE *stranger = fopen(path, "w");
  CHECK(stranger && fputs("someone else's", stranger) >= 0 && fclose(stranger) == 0);
  CHECK(es_file_storage_open(&host, folder, 0) == ES_ERROR_STORAGE && errno == EILSEQ);
  CHECK(es_file_storage_open(&host, path, 0) == ES_ERROR_STORAGE && errno == ENOTDIR);
}
