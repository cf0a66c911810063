/* Timers, notices and frames. */
#include "cases.h"

static uint32_t longest_ms, waits;
static uint64_t total_ms;

static void note_wait(const es_event *event) {
  if (event->kind != ES_EVENT_STATUS || event->state != ES_WAITING) return;
  CHECK(event->error == ES_ERROR_UNREACHABLE);
  longest_ms = (uint32_t)es_max(longest_ms, event->retry_in_ms);
  total_ms += event->retry_in_ms;
  waits++;
}

CASE(backoff_is_jittered_under_a_cap_that_grows_with_the_outage) {
  rig.reachable = false;
  rig.on_event = note_wait;
  OK(rig_start());
  rig_run(30000);
  CHECK(longest_ms > 1500 && longest_ms <= 3000);
  rig_run(300000);
  total_ms = waits = 0;
  rig_run(10000000);
  CHECK(longest_ms > 28000 && longest_ms <= 30000 && total_ms / waits > 13000 && total_ms / waits < 17000);
}

CASE(heartbeats_are_answered_and_silence_costs_the_socket) {
  go_online();
  rig_run(50000);
  CHECK(worker.heartbeats == 11 && rig.sockets == 1);
  worker.silent = true;
  rig_run(12499);
  CHECK(rig_status().state == ES_ONLINE);
  rig_run(1);
  CHECK(rig_status().error == ES_ERROR_DISCONNECTED && !rig.socket_open);
  rig_run(10600);
  CHECK(rig.sockets == 2 && rig.events[ES_EVENT_STATUS] >= 4);
}

CASE(messages_that_vanish_on_the_way_cost_the_socket_and_are_sent_again) {
  go_online();
  worker.loses_data = true;
  OK(rig_publish(NULL, 1, 4));
  rig_run(15000);
  CHECK(rig_status().state == ES_WAITING);
  worker.loses_data = false;
  rig_run(1000);
  CHECK(rig.stored == 1);
  worker.session.counters[ES_DATA_IN]++;
  rig_run(6000);
  CHECK(rig.sockets == 3);
}

CASE(a_notice_changes_when_the_client_tries_again_and_nothing_else) {
  go_online();
  worker_notice(REASON_REVOKED, 0);
  rig_run(500);
  CHECK(rig_status().state == ES_ONLINE && rig.sockets == 1 && worker.hellos == 2);
  worker_notice(REASON_BUSY, UINT32_MAX);
  rig_run(0);
  const es_event *waiting = &rig.last[ES_EVENT_STATUS];
  CHECK(waiting->error == ES_ERROR_BUSY && waiting->retry_in_ms >= 60000 && waiting->retry_in_ms <= 120000);
  worker.denies_secrets = true;
  rig_run(600000);
  CHECK(rig_status().state == ES_WAITING && rig_status().error == ES_ERROR_UNKNOWN_CLIENT);
  worker.denies_secrets = false;
  rig_run(30000);
  CHECK(rig_status().state == ES_ONLINE);
}

CASE(a_renewal_shakes_hands_at_once_and_old_or_unknown_frames_are_ignored) {
  go_online();
  const struct worker_session old = worker.session;
  worker_close(REASON_RENEW);
  rig_run(0);
  const struct worker_session current = worker.session;
  worker.session = old;
  worker_close(REASON_REVOKED);
  worker.session = current;
  worker_send_frame(99, (uint8_t[3000]){0}, 3000);
  worker_send_frame(0, old.parent, 0);
  OK(rig_publish(NULL, 1, 4));
  rig_run(0);
  CHECK(rig.stored == 1 && rig.sockets == 1 && worker.hellos == 2);
}

CASE(a_changed_or_repeated_frame_ends_the_session) {
  for (int repeated = 0; repeated < 2; repeated++) {
    go_online();
    worker_heartbeat();
    if (repeated) {
      worker.session.counters[ES_CONTROL_IN]--;
      worker_heartbeat();
    } else {
      worker.output[worker.output_size - 1] ^= 1;
    }
    rig_run(0);
    CHECK(rig_status().state == ES_WAITING && !rig.socket_open);
  }
}

CASE(a_forged_welcome_leaves_the_handshake_to_finish) {
  uint8_t hello[1024], forged[128];
  uint32_t wait_ms;
  OK(rig_start());
  CHECK(es_poll(rig.client, &wait_ms, rig.now) == ES_SOCKET_OPEN);
  es_socket_opened(rig.client, rig.now);
  rig.socket_open = true;
  worker_take((es_bytes){hello, es_output(rig.client, hello, rig.now)});
  memcpy(forged, worker.output, worker.output_size);
  forged[10] ^= 1;
  es_receive(rig.client, forged, worker.output_size, rig.now);
  CHECK(es_output(rig.client, hello, rig.now) == 0);
  rig_run(0);
  CHECK(rig_status().state == ES_ONLINE && worker.hellos == 1);
}

static bool no_randomness(void *context, uint8_t *output, size_t size) {
  (void)context, (void)output, (void)size;
  return false;
}

CASE(without_randomness_nothing_is_sent) {
  es_crypto crypto = toy_crypto;
  rig.config.crypto = &crypto;
  OK(rig_start());
  crypto.random = no_randomness;
  rig_run(60000);
  CHECK(rig_status().error == ES_ERROR_NO_CIPHER && worker.hellos == 0);
  CHECK(rig_start() == ES_ERROR_NO_CIPHER);
}

CASE(every_error_has_a_name_and_a_text) {
  for (es_error error = 0; error <= ES_ERROR_ABORTED; error++)
    CHECK(*es_error_name(error) && *es_error_text(error));
  CHECK(strcmp(es_error_name(ES_ERROR_OUTBOX_FULL), "outbox_full") == 0);
  CHECK(strcmp(es_error_name((es_error)200), "unknown") == 0);
}
