/* Receipts, limits and ages. */
#include "cases.h"

#define HOUR_MS ((int64_t)3600000)
#define YEAR_MS (8760 * HOUR_MS)

static es_error publish_to(const char *topic, uint64_t ttl_ms) {
  return es_publish(rig.client, NULL, &(es_message){topic, .ttl_ms = ttl_ms}, rig.now);
}

CASE(messages_share_a_frame_and_each_ends_in_a_receipt_or_a_refusal) {
  OK(rig_start());
  OK(publish_to("a", 0));
  OK(publish_to("a", 0));
  OK(publish_to("forbidden/x", 0));
  OK(publish_to("a", 0));
  rig_run(0);
  CHECK(worker.data_frames == 1 && rig.stored == 3 && rig.events[ES_EVENT_RECEIPT] == 2);
  CHECK(rig.last[ES_EVENT_RECEIPT].id.number == 4 && rig.last[ES_EVENT_REFUSED].id.number == 3);
  CHECK(rig.last[ES_EVENT_REFUSED].error == ES_ERROR_FORBIDDEN && strcmp(rig.topic, "forbidden/x") == 0);
  rig_close();
  OK(rig_start());
  CHECK(rig_status().pending == 0 && worker.byes == 1);
}

CASE(a_bad_message_gets_no_number_and_the_largest_good_one_is_sent) {
  go_online();
  CHECK(publish_to("a/#", 0) == ES_ERROR_BAD_TOPIC && publish_to("\xed\xa0\x80", 0) == ES_ERROR_BAD_TOPIC);
  CHECK(publish_to(NULL, 0) == ES_ERROR_BAD_TOPIC && publish_to("\xc3", 0) == ES_ERROR_BAD_TOPIC);
  CHECK(es_reply(rig.client, NULL, &(es_origin){0}, &(es_message){0}, rig.now) == ES_ERROR_BAD_ARGUMENT);
  for (uint32_t output_bytes = 256; output_bytes <= 1024; output_bytes *= 4) {
    rig.config.output_bytes = output_bytes;
    go_online();
    es_id id;
    size_t size = 2000;
    while (rig_publish(&id, 1, size) == ES_ERROR_TOO_LARGE) size--;
    rig_run(0);
    CHECK(id.number == 1 && size > output_bytes / 2 && rig_status().pending == 0 &&
          !rig.events[ES_EVENT_REFUSED]);
  }
}

CASE(a_message_that_can_no_longer_be_sent_does_not_block_the_rest) {
  OK(rig_start());
  OK(rig_publish(NULL, 1, 600));
  OK(rig_publish(NULL, 2, 4));
  rig.config.output_bytes = 256;
  go_online();
  CHECK(rig.last[ES_EVENT_REFUSED].error == ES_ERROR_TOO_LARGE && rig.stored == 1);
}

CASE(a_full_outbox_rejects_by_count_by_bytes_and_by_room) {
  const uint32_t limits[][3] = {{3, 0, 3}, {0, 500, 4}, {0, 0, 24}};
  for (size_t i = 0; i < COUNT(limits); i++) {
    rig_reset(ES_ACCESS_CREDENTIAL);
    rig.config.outbox_messages = limits[i][0];
    rig.config.outbox_bytes = limits[i][1];
    OK(rig_start());
    for (uint32_t serial = 0; serial < limits[i][2]; serial++) OK(rig_publish(NULL, serial, 100));
    OK(rig_start());
    CHECK(rig_publish(NULL, 0, 100) == ES_ERROR_OUTBOX_FULL);
    rig_run(0);
    CHECK(rig.stored == limits[i][2]);
    OK(rig_publish(NULL, 0, 100));
  }
}

CASE(dropping_the_oldest_keeps_the_newest_and_the_window) {
  rig.config.drop_oldest = worker.withholds_receipts = true;
  go_online();
  for (uint32_t serial = 1; serial <= 100; serial++) {
    OK(rig_publish(NULL, serial, 100));
    rig_run(0);
  }
  CHECK(worker.seen_count == worker.window_messages && rig.last[ES_EVENT_REFUSED].error == ES_ERROR_DROPPED);
  worker.withholds_receipts = false;
  worker_send_receipt();
  rig_run(0);
  CHECK(rig.stored > 15 && rig.stored + rig.events[ES_EVENT_REFUSED] == 100);
  CHECK(worker.gaps == 1 && worker.seen[worker.seen_count - 1].serial == 100);
}

CASE(a_device_that_sleeps_keeps_one_stream_until_it_is_restored) {
  rig.config.keep_stream = true;
  flash_image backup;
  es_id id;
  for (uint32_t wake = 1; wake <= 40; wake++) {
    if (wake == 30) backup = flash.image;
    OK(rig_start());
    OK(rig_publish(&id, wake, 4));
    rig_run(0);
    rig_close();
    CHECK(id.number == wake && rig.stored == wake && worker.stream_count == 1);
  }
  flash_restore(&backup);
  OK(rig_start());
  OK(rig_publish(&id, 99, 4));
  rig_run(0);
  const es_event *moved = &rig.last[ES_EVENT_RENUMBERED];
  CHECK(memcmp(&moved->id, &id, sizeof id) == 0 &&
        memcmp(&moved->new_id, &rig.last[ES_EVENT_RECEIPT].id, sizeof id) == 0);
  CHECK(worker.session.kept_stream == es_load_number(moved->new_id.stream, 8));
}

/* Publishes, runs offline for a minute, is off for an hour in which its wall clock also jumps, and connects.
 */
static uint64_t age_after_restart(bool connected_before, int64_t wall_ms, int64_t jump_ms) {
  rig_reset(ES_ACCESS_CREDENTIAL);
  rig.now.wall_ms = wall_ms;
  go_online();
  OK(rig_publish(NULL, 0, 4));
  rig_run(0);
  rig.reachable = false;
  if (!connected_before) {
    rig_close();
    OK(rig_start());
  }
  rig_run(0);
  OK(rig_publish(NULL, 1, 4));
  rig_run(60000);
  rig_close();
  rig_sleep(HOUR_MS);
  rig.now.wall_ms += jump_ms;
  go_online();
  return worker.seen[1].age_ms;
}

CASE(age_goes_by_the_workers_clock_when_that_was_known) {
  const int64_t right = (int64_t)rig.worker_ms;
  CHECK(age_after_restart(true, 0, 0) == HOUR_MS + 60000);
  CHECK(age_after_restart(true, right, 20 * YEAR_MS) == HOUR_MS + 60000);
  CHECK(age_after_restart(true, right, -20 * YEAR_MS) == HOUR_MS + 60000);
}

CASE(otherwise_age_believes_the_wall_clock_only_within_bounds) {
  const int64_t right = (int64_t)rig.worker_ms;
  CHECK(age_after_restart(false, right - 5 * YEAR_MS, 0) == HOUR_MS + 60000);
  CHECK(age_after_restart(false, right, 20 * YEAR_MS) == 60001);
  CHECK(age_after_restart(false, right, -2 * HOUR_MS) == 60001);
  CHECK(age_after_restart(false, 1000, right) == 60001);
  CHECK(age_after_restart(false, 0, 0) == 60001);
}

CASE(a_later_welcome_dates_a_message_that_a_restart_then_holds_back) {
  OK(rig_start());
  OK(publish_to("a", HOUR_MS));
  worker.loses_data = true;
  rig_run(2000);
  worker.loses_data = false;
  rig_sleep(HOUR_MS);
  go_online();
  CHECK(worker.seen[0].age_ms == HOUR_MS + 2000 && rig.last[ES_EVENT_REFUSED].error == ES_ERROR_EXPIRED);
}

CASE(within_a_start_the_wall_clock_counts_for_nothing) {
  rig.now.wall_ms = (int64_t)rig.worker_ms;
  rig.reachable = false;
  OK(rig_start());
  OK(publish_to("a", HOUR_MS));
  rig.now.wall_ms += 2 * HOUR_MS;
  rig_run(1000);
  rig.reachable = true;
  rig_run(5000);
  CHECK(rig.stored == 1 && worker.seen[0].age_ms >= 1000 && worker.seen[0].age_ms <= 6000);
}

CASE(a_device_that_has_never_connected_believes_days_of_its_wall_clock_but_not_years) {
  for (int64_t slow_ms = 0; slow_ms <= YEAR_MS; slow_ms += YEAR_MS) {
    rig_reset(ES_ACCESS_CREDENTIAL);
    rig.now.wall_ms = (int64_t)rig.worker_ms - slow_ms;
    OK(rig_start());
    OK(publish_to("a", HOUR_MS));
    rig_sleep(48 * HOUR_MS);
    rig.now.wall_ms += slow_ms;
    go_online();
    CHECK(rig.stored == (slow_ms > 0) && rig_status().pending == 0);
  }
}
