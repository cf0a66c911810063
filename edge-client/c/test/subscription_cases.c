/* Subscriptions, deliveries and requests. */

#include "cases.h"

static void deliver(uint64_t position, const char *topic) {
  WRITER(delivery);
  es_put_number_field(&delivery, Delivery_handle, worker.handle);
  es_put_number_field(&delivery, Delivery_position, position);
  const size_t record = es_begin_nested(&delivery, Delivery_record),
               content = es_begin_nested(&delivery, Record_content);
  es_put_bytes_field(&delivery, Content_topic, topic, strlen(topic));
  for (int i = 0; i < 2; i++) {
    const size_t header = es_begin_nested(&delivery, Content_headers);
    es_put_bytes_field(&delivery, Header_name, &"ab"[i], 1);
    es_put_bytes_field(&delivery, Header_value, "x", (size_t)i);
    es_end_nested(&delivery, header);
  }
  es_end_nested(&delivery, content);
  es_end_nested(&delivery, record);
  worker_send(FRAME_KIND_DATA, &delivery);
  rig_run(0);
}

static uint32_t subscribe(bool durable) {
  uint32_t subscription;
  OK(es_subscribe(rig.client, &subscription, &(es_subscription){"commands/#", .durable = durable}));
  rig_run(0);
  return subscription;
}

static void reconnect(void) {
  rig_cut_socket();
  rig_run(3000);
}

static void check_headers(const es_event *event) {
  if (!event->delivery) return;
  es_bytes headers = event->delivery->headers, name, value;
  CHECK(es_next_header(&headers, &name, &value) && *name.data == 'a' && value.size == 0);
  CHECK(es_next_header(&headers, &name, &value) && *name.data == 'b' && *value.data == 'x');
  CHECK(!es_next_header(&headers, &name, &value));
}

CASE(a_delivery_comes_once_and_is_acknowledged_only_when_handled) {
  rig.on_event = check_headers;
  go_online();
  const uint32_t subscription = subscribe(true);
  deliver(5, "commands/a");
  const uint64_t first = rig.ack_token;
  deliver(7, "commands/b");
  CHECK(worker.acked_position == 0);
  es_ack(rig.client, subscription, first);
  reconnect();
  deliver(7, "commands/b");
  CHECK(worker.resume_position == 5 && rig.events[ES_EVENT_DELIVERY] == 2 && rig.events[ES_EVENT_LOSS] == 0);
  es_ack(rig.client, subscription, rig.ack_token);
  rig_close();
  CHECK(worker.acked_position == 7 && worker.byes == 1);
}

CASE(a_new_subscription_id_is_a_loss_and_voids_old_positions) {
  go_online();
  const uint32_t subscription = subscribe(false);
  deliver(9, "commands/a");
  const uint64_t stale = rig.ack_token;
  worker.subscription_id++;
  reconnect();
  deliver(1, "commands/b");
  es_ack(rig.client, subscription, stale);
  rig_run(0);
  CHECK(rig.last[ES_EVENT_LOSS].interrupted && rig.events[ES_EVENT_DELIVERY] == 2 &&
        worker.acked_position == 0);
}

CASE(a_loss_is_reported_and_answered) {
  go_online();
  subscribe(true);
  WRITER(control);
  const size_t loss = es_begin_nested(&control, WorkerControl_losses);
  es_put_number_field(&control, Loss_handle, worker.handle);
  es_put_number_field(&control, Loss_overflowed, 3);
  es_end_nested(&control, loss);
  worker_send(FRAME_KIND_CONTROL, &control);
  rig_run(0);
  CHECK(rig.last[ES_EVENT_LOSS].overflowed == 3 && worker.loss_acks == 1);
}

CASE(a_delivery_before_its_subscription_is_confirmed_ends_the_session) {
  worker.ignores_subscribes = true;
  go_online();
  subscribe(true);
  deliver(1, "commands/a");
  CHECK(rig.events[ES_EVENT_DELIVERY] == 0 && rig_status().state == ES_WAITING);
}

CASE(offline_only_the_removal_of_a_durable_subscription_waits) {
  rig.reachable = false;
  OK(rig_start());
  OK(es_unsubscribe(rig.client, subscribe(false), false));
  OK(es_unsubscribe(rig.client, subscribe(true), true));
  const uint32_t removed = subscribe(true);
  OK(es_unsubscribe(rig.client, removed, false));
  rig_run(0);
  CHECK(rig.events[ES_EVENT_ENDED] == 2);
  rig.reachable = true;
  rig_run(3000);
  CHECK(worker.subscribes == 1 && worker.unsubscribes == 1 && rig.events[ES_EVENT_ENDED] == 3);
  CHECK(rig.last[ES_EVENT_ENDED].subscription == removed && rig.last[ES_EVENT_ENDED].error == ES_ERROR_NONE);
  CHECK(es_unsubscribe(rig.client, removed, false) == ES_ERROR_BAD_ARGUMENT);
}

CASE(subscriptions_are_bounded_and_all_fit_through_the_smallest_buffer) {
  rig.config.output_bytes = ES_MIN_OUTPUT_BYTES;
  OK(rig_start());
  char filter[200] = {0};
  uint32_t subscription;
  const es_subscription options = {memset(filter, 'a', 145), .window = UINT32_MAX};
  CHECK(es_subscribe(rig.client, &subscription, &options) == ES_ERROR_BAD_TOPIC);
  filter[144] = 0;
  for (int i = 0; i < 16; i++) OK(es_subscribe(rig.client, &subscription, &options));
  CHECK(es_subscribe(rig.client, &subscription, &options) == ES_ERROR_TOO_MANY_SUBSCRIPTIONS);
  rig_run(0);
  CHECK(rig.events[ES_EVENT_SUBSCRIBED] == 16);
}

CASE(a_request_waits_until_its_reply_can_be_heard) {
  worker.ignores_subscribes = true;
  go_online();
  es_id id;
  OK(es_publish(rig.client, &id, &(es_message){"ask", .expects_reply = true}, rig.now));
  rig_run(0);
  CHECK(worker.subscribes == 1 && worker.seen_count == 0);
  worker.ignores_subscribes = false;
  reconnect();
  char topic[128] = "$replies/";
  const size_t length = 9 + es_format_id(topic + 9, NAME, &id);
  CHECK(rig.stored == 1 && memcmp(worker.filter, topic, length - 1) == 0 &&
        strcmp(worker.filter + length - 1, "#") == 0);
  deliver(4, topic);
  CHECK(memcmp(&rig.last[ES_EVENT_REPLY].id, &id, sizeof id) == 0 && worker.acked_position == 4);
  CHECK(rig.events[ES_EVENT_SUBSCRIBED] == 0 && rig.events[ES_EVENT_DELIVERY] == 0);
}
