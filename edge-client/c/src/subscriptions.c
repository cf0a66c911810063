/* A client's subscriptions, kept up across sessions, and their deliveries. */
#include "core.h"

/* A handle is a count of subscriptions, over the index of its slot. */
enum { INDEX_BITS = 13, MAX_FILTER_BYTES = 8192 };
/* A position stays below 2^53, so an ack_token has room above it for the slot's epoch. */
enum { POSITION_BITS = 53, EPOCHS = 1 << (64 - POSITION_BITS) };
/* The most that one slot adds to a control message, besides its filter, and the most that the frame adds. */
enum { SLOT_CONTROL_BYTES = 64, CONTROL_OVERHEAD_BYTES = 48 };

static es_slot *find(const es_client *client, uint64_t handle) {
  const uint32_t index = handle & ((1 << INDEX_BITS) - 1);
  if (index >= client->slots_used) return NULL;
  es_slot *slot = &client->slots[index];
  return slot->filter && slot->handle == handle ? slot : NULL;
}

static void occupy(es_client *client, uint32_t index, const es_subscription *options) {
  client->handles = client->handles % (UINT32_MAX >> INDEX_BITS) + 1;
  client->slots[index] = (es_slot){.filter = options->filter,
                                   .handle = client->handles << INDEX_BITS | index,
                                   .window = options->window,
                                   .durable = options->durable};
  if (index == client->slots_used) client->slots_used++;
  client->slots_due = true;
}

es_error es_subscribe(es_client *client, uint32_t *subscription, const es_subscription *options) {
  if (client->state == ES_STOPPED) return client->error;
  const uint64_t longest =
      es_min(MAX_FILTER_BYTES, client->config.output_bytes - SLOT_CONTROL_BYTES - CONTROL_OVERHEAD_BYTES);
  if (!es_is_topic(options->filter, true) || strlen(options->filter) > longest) return ES_ERROR_BAD_TOPIC;
  uint32_t index = 1;
  while (index < client->slots_used && client->slots[index].filter) index++;
  if (index > client->config.max_subscriptions) return ES_ERROR_TOO_MANY_SUBSCRIPTIONS;
  occupy(client, index, options);
  *subscription = client->slots[index].handle;
  return ES_ERROR_NONE;
}

void es_listen_for_replies(es_client *client) {
  if (client->slots[0].filter) return;
  char topic[sizeof WIRE_repliesTopic + ES_ID_TEXT_BYTES] = WIRE_repliesTopic "/";
  const es_id id = es_make_id(client->stream, 0);
  size_t number_at = sizeof WIRE_repliesTopic - 1;
  number_at += es_format_id(topic + sizeof WIRE_repliesTopic, client->identity.name, &id);
  /* A kept stream may be renumbered, so then the filter takes every stream. */
  if (client->config.keep_stream) number_at -= 2 * sizeof id.stream + 1;
  memcpy(client->replies_filter, topic, number_at);
  memcpy(client->replies_filter + number_at, "#", 2);
  occupy(client, 0, &(es_subscription){.filter = client->replies_filter});
}

es_error es_unsubscribe(es_client *client, uint32_t subscription, bool keep) {
  es_slot *slot = find(client, subscription);
  if (client->state == ES_STOPPED) return client->error;
  if (!slot || slot == client->slots) return ES_ERROR_BAD_ARGUMENT;
  if (!slot->leaving) slot->keep = keep && slot->durable;
  slot->leaving = client->slots_due = client->slots_leaving = true;
  return ES_ERROR_NONE;
}

void es_ack(es_client *client, uint32_t subscription, uint64_t ack_token) {
  es_slot *slot = find(client, subscription);
  if (!slot || ack_token >> POSITION_BITS != slot->epoch) return;
  const uint64_t position = ack_token & (((uint64_t)1 << POSITION_BITS) - 1);
  slot->handled = es_max(slot->handled, es_min(position, slot->delivered));
  slot->ack_due = client->slots_due = true;
}

static void end(es_client *client, es_slot *slot, es_error error) {
  const es_event event = {ES_EVENT_ENDED, .error = (uint8_t)(slot->leaving ? ES_ERROR_NONE : error),
                          .subscription = slot == client->slots ? 0 : slot->handle};
  slot->filter = NULL;
  es_emit(client, &event);
}

void es_subscriptions_reset(es_client *client) {
  for (es_slot *slot = client->slots; slot < client->slots + client->slots_used; slot++) {
    slot->phase = ES_SLOT_UNASKED;
    slot->unsubscribe_sent = slot->loss_due = false;
    client->slots_leaving |= slot->filter && slot->leaving;
  }
  client->slots_due = true;
}

/* Only the removal of a durable subscription needs the worker. The others lapse by themselves. */
static bool can_end_here(const es_slot *slot) {
  return slot->leaving && slot->phase == ES_SLOT_UNASKED && (slot->keep || !slot->durable);
}

void es_subscriptions_settle(es_client *client) {
  if (!client->slots_leaving) return;
  client->slots_leaving = false;
  for (es_slot *slot = client->slots; slot < client->slots + client->slots_used; slot++) {
    if (slot->filter && can_end_here(slot)) end(client, slot, ES_ERROR_NONE);
  }
}

static void put_subscribe(es_writer *control, es_slot *slot) {
  const size_t subscribe = es_begin_nested(control, ClientControl_subscribes);
  es_put_number_field(control, Subscribe_handle, slot->handle);
  es_put_bytes_field(control, Subscribe_filter, slot->filter, strlen(slot->filter));
  es_put_number_field(control, Subscribe_durable, slot->durable);
  es_put_number_field(control, Subscribe_window, slot->window);
  es_put_bytes_field(control, Subscribe_resume_id, slot->id, slot->id_size);
  es_put_number_field(control, Subscribe_resume_position, slot->handled);
  es_end_nested(control, subscribe);
  slot->phase = ES_SLOT_ASKED;
  slot->ack_due = false;
}

static void put_news(es_writer *control, es_slot *slot) {
  if (slot->ack_due || slot->loss_due) {
    const size_t ack = es_begin_nested(control, ClientControl_acks);
    es_put_number_field(control, Ack_handle, slot->handle);
    es_put_number_field(control, Ack_position, slot->ack_due ? slot->handled : 0);
    es_put_number_field(control, Ack_loss, slot->loss_due);
    es_end_nested(control, ack);
    slot->ack_due = slot->loss_due = false;
  }
  if (slot->leaving && !slot->unsubscribe_sent) {
    const size_t unsubscribe = es_begin_nested(control, ClientControl_unsubscribes);
    es_put_number_field(control, Unsubscribe_handle, slot->handle);
    es_put_number_field(control, Unsubscribe_keep, slot->keep);
    es_end_nested(control, unsubscribe);
    slot->unsubscribe_sent = true;
  }
}

void es_subscriptions_write(es_client *client, es_writer *control, size_t room) {
  if (!client->slots_due) return;
  for (es_slot *slot = client->slots; slot < client->slots + client->slots_used; slot++) {
    if (!slot->filter) continue;
    const bool asking = slot->phase == ES_SLOT_UNASKED && !can_end_here(slot) && client->state != ES_STOPPED;
    if (control->size + SLOT_CONTROL_BYTES + (asking ? strlen(slot->filter) : 0) > room) return;
    if (asking) put_subscribe(control, slot);
    if (slot->phase == ES_SLOT_ACTIVE) put_news(control, slot);
  }
  client->slots_due = false;
}

static void report(es_client *client, const es_slot *slot, es_event *event) {
  event->subscription = slot->handle;
  if (slot != client->slots && !slot->leaving) es_emit(client, event);
}

static bool on_subscribed(es_client *client, es_slot *slot, es_bytes id) {
  if (id.size == 0 || id.size > sizeof slot->id) return false;
  const bool same = id.size == slot->id_size && memcmp(id.data, slot->id, id.size) == 0;
  const bool interrupted = !same && slot->id_size > 0;
  if (!same) {
    memcpy(slot->id, id.data, id.size);
    slot->id_size = (uint8_t)id.size;
    slot->delivered = slot->handled = 0;
    slot->epoch = (slot->epoch + 1) % EPOCHS;
  }
  slot->phase = ES_SLOT_ACTIVE;
  client->slots_due = true;
  if (interrupted) report(client, slot, &(es_event){ES_EVENT_LOSS, .interrupted = true});
  report(client, slot, &(es_event){.kind = ES_EVENT_SUBSCRIBED});
  return true;
}

bool es_subscriptions_control(es_client *client, es_bytes control) {
  es_bytes rest, item;
  for (rest = control; es_take_repeated(&rest, WorkerControl_subscribed, &item);) {
    es_slot *slot = find(client, es_number_field(item, Subscribed_handle));
    if (slot && !on_subscribed(client, slot, es_bytes_field(item, Subscribed_id))) return false;
  }
  for (rest = control; es_take_repeated(&rest, WorkerControl_losses, &item);) {
    es_slot *slot = find(client, es_number_field(item, Loss_handle));
    /* A loss that is not reported is not acknowledged either, and so waits for the next subscriber. */
    if (!slot || slot->leaving) continue;
    slot->loss_due = client->slots_due = true;
    report(client, slot,
           &(es_event){ES_EVENT_LOSS, .expired = es_number_field(item, Loss_expired),
                       .overflowed = es_number_field(item, Loss_overflowed)});
  }
  for (rest = control; es_take_repeated(&rest, WorkerControl_ended, &item);) {
    es_slot *slot = find(client, es_number_field(item, Ended_handle));
    if (slot) end(client, slot, es_error_of_reason(es_number_field(item, Ended_reason), ES_ERROR_REFUSED));
  }
  return true;
}

static bool copy_field(void *output, size_t room, es_bytes field) {
  if (field.size > 0 && field.size <= room) memcpy(output, field.data, field.size);
  return field.size <= room;
}

/* An absent field points at something too, so that the caller can pass it to memcpy or printf. */
static es_bytes text_field(es_bytes message, unsigned field) {
  const es_bytes bytes = es_bytes_field(message, field);
  return bytes.data ? bytes : (es_bytes){(const uint8_t *)"", 0};
}

static bool decode_delivery(es_delivery *delivery, es_bytes message) {
  const es_bytes record = es_bytes_field(message, Delivery_record),
                 content = es_bytes_field(record, Record_content);
  const es_bytes permit = es_bytes_field(message, Delivery_reply_permit);
  *delivery = (es_delivery){
      .origin = {.permit_size = (uint8_t)permit.size, .id.number = es_number_field(record, Record_number)},
      .topic = text_field(content, Content_topic),
      .payload = text_field(content, Content_payload),
      .content_type = text_field(content, Content_content_type),
      .headers = content,
      .time_ms = (int64_t)es_number_field(content, Content_captured_at_ms),
      .received_at_ms = es_number_field(record, Record_received_at_ms),
      .oversized_bytes = (uint32_t)es_number_field(message, Delivery_oversized_bytes),
      .retained = es_number_field(message, Delivery_retained) != 0};
  es_origin *origin = &delivery->origin;
  return es_is_well_formed(message) && es_is_well_formed(record) && es_is_well_formed(content) &&
         copy_field(origin->from, ES_MAX_NAME_BYTES, es_bytes_field(record, Record_sender)) &&
         copy_field(origin->id.stream, sizeof origin->id.stream, es_bytes_field(record, Record_stream)) &&
         copy_field(origin->permit, sizeof origin->permit, permit);
}

bool es_subscriptions_deliver(es_client *client, es_bytes message) {
  es_delivery delivery;
  const uint64_t position = es_number_field(message, Delivery_position);
  if (!decode_delivery(&delivery, message) || position >> POSITION_BITS) return false;
  es_slot *slot = find(client, es_number_field(message, Delivery_handle));
  if (!slot) return true;
  /* It could be neither acknowledged nor resumed from, so a gateway could have it handled again and again. */
  if (slot->phase != ES_SLOT_ACTIVE) return false;
  /* The caller has it from an earlier session. But a retained message gets a position each time that it is
   * sent. */
  if (slot->leaving || (position <= slot->delivered && !delivery.retained)) return true;
  slot->delivered = es_max(slot->delivered, position);
  delivery.ack_token = (uint64_t)slot->epoch << POSITION_BITS | position;
  es_event event = {ES_EVENT_DELIVERY, .delivery = &delivery};
  if (slot != client->slots) {
    report(client, slot, &event);
    return true;
  }
  es_ack(client, slot->handle, delivery.ack_token);
  event.kind = ES_EVENT_REPLY;
  if (es_parse_id(&event.id, delivery.topic)) es_emit(client, &event);
  return true;
}

bool es_next_header(es_bytes *headers, es_bytes *name, es_bytes *value) {
  es_bytes header;
  if (!es_take_repeated(headers, Content_headers, &header)) return false;
  *name = text_field(header, Header_name);
  *value = text_field(header, Header_value);
  return true;
}
