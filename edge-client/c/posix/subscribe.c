/* Subscriptions and their handlers. A delivery is copied and handled later, outside the core and the socket's
 * callbacks, so that a handler may itself publish and wait. */
#include <stdlib.h>
#include <string.h>

#include "shell.h"

/* How long handlers may run before acknowledgements and heartbeats get a turn. */
enum { HANDLING_SLICE_MS = 20 };

struct subscriber {
  subscriber *next;
  es_posix_subscription options;
  uint32_t number; /* the caller's, which outlasts a core */
  uint32_t handle; /* the core's */
  bool leaving;
  bool keep;
  char filter[];
};

struct parcel {
  parcel *next;
  uint32_t subscription;
  bool stale; /* it came before its subscription's last interruption */
  es_delivery *delivery;
};

static void move_bytes(es_bytes *bytes, uint8_t **room) {
  if (bytes->size > 0) memcpy(*room, bytes->data, bytes->size);
  (*room)[bytes->size] = 0;
  bytes->data = *room;
  *room += bytes->size + 1;
}

es_delivery *es_shell_copy_delivery(const es_delivery *delivery) {
  size_t size =
      delivery->topic.size + delivery->payload.size + delivery->content_type.size + delivery->headers.size;
  es_delivery *copy = malloc(sizeof *copy + size + 4);
  if (!copy) return NULL;
  *copy = *delivery;
  uint8_t *room = (uint8_t *)(copy + 1);
  move_bytes(&copy->payload, &room);
  move_bytes(&copy->topic, &room);
  move_bytes(&copy->content_type, &room);
  move_bytes(&copy->headers, &room);
  return copy;
}

static subscriber *find_active(const es_posix *client, uint32_t number) {
  subscriber *each = client->subscribers;
  while (each && (each->number != number || each->leaving)) each = each->next;
  return each;
}

/* Returns how many. */
static size_t discard_parcels(es_posix *client, uint32_t subscription, bool only_stale) {
  size_t before = client->parcels;
  for (parcel **place = &client->first_parcel, *each; (each = *place);) {
    if (each->subscription == subscription && (each->stale || !only_stale)) {
      *place = each->next;
      free(each->delivery);
      free(each);
      client->parcels--;
    } else {
      client->last_parcel = each;
      place = &each->next;
    }
  }
  return before - client->parcels;
}

/* An interruption opens a new window. If two are here, this discards the older, and counts it. */
static size_t make_room(es_posix *client, uint32_t subscription) {
  parcel *each = client->first_parcel;
  while (each && (each->subscription != subscription || each->stale)) each = each->next;
  if (!each) return 0;
  size_t count = discard_parcels(client, subscription, true);
  for (each = client->first_parcel; each; each = each->next)
    each->stale |= each->subscription == subscription;
  return count;
}

static void remove_subscriber(es_posix *client, subscriber *ended) {
  discard_parcels(client, ended->number, false);
  subscriber **place = &client->subscribers;
  while (*place != ended) place = &(*place)->next;
  *place = ended->next;
  free(ended);
}

static bool add_parcel(es_posix *client, uint32_t subscription, const es_delivery *delivery) {
  es_delivery *copy = es_shell_copy_delivery(delivery);
  parcel *added = copy ? malloc(sizeof *added) : NULL;
  if (!added) {
    free(copy);
    return false;
  }
  *added = (parcel){.subscription = subscription, .delivery = copy};
  *(client->first_parcel ? &client->last_parcel->next : &client->first_parcel) = added;
  client->last_parcel = added;
  client->parcels++;
  return true;
}

static parcel take_parcel(es_posix *client) {
  parcel taken = *client->first_parcel;
  free(client->first_parcel);
  client->first_parcel = taken.next;
  client->parcels--;
  return taken;
}

void es_shell_drop_deliveries(es_posix *client) {
  while (client->first_parcel) free(take_parcel(client).delivery);
}

void es_shell_drop_subscribers(es_posix *client) {
  while (client->subscribers) remove_subscriber(client, client->subscribers);
}

void es_shell_on_subscription(es_posix *client, const es_event *event) {
  subscriber *found = client->subscribers;
  while (found && found->handle != event->subscription) found = found->next;
  if (!found) return;
  es_event told = *event;
  told.subscription = found->number;
  const awaited *call = &client->awaited;
  bool wanted = call->kind == AWAIT_SUBSCRIPTION && call->subscription == found->number && !call->settled;
  if (wanted && (event->kind == ES_EVENT_SUBSCRIBED || event->kind == ES_EVENT_ENDED))
    es_shell_settle(client, event->error);

  /* With no memory for a delivery, only a new core can have it sent again. */
  if (event->kind == ES_EVENT_DELIVERY && !client->core_failed)
    client->core_failed = !add_parcel(client, found->number, event->delivery);
  if (event->kind == ES_EVENT_LOSS && event->interrupted) told.overflowed += make_room(client, found->number);
  if (event->kind == ES_EVENT_LOSS) es_shell_emit(client, &told);
  if (event->kind != ES_EVENT_ENDED) return;
  if (!wanted && !found->leaving) es_shell_emit(client, &told);
  remove_subscriber(client, found);
}

static es_error give_to_core(es_posix *client, subscriber *each) {
  es_subscription options = {.filter = each->filter, .durable = each->options.durable};
  return es_subscribe(client->core, &each->handle, &options);
}

void es_shell_resubscribe(es_posix *client) {
  for (subscriber *each = client->subscribers; each; each = each->next) each->handle = 0;
  for (subscriber *each = client->subscribers, *next; each; each = next) {
    next = each->next;
    /* It cannot fail: an earlier core took the same subscriptions. */
    give_to_core(client, each);
    es_event loss = {.kind = ES_EVENT_LOSS, .subscription = each->number, .interrupted = true};
    if (each->leaving)
      es_unsubscribe(client->core, each->handle, each->keep);
    else if (!each->options.durable)
      es_shell_emit(client, &loss);
  }
}

es_error es_posix_subscribe(es_posix *client, uint32_t *subscription, const es_posix_subscription *options) {
  if (!options->filter || !options->handler)
    return es_fail(ES_ERROR_BAD_ARGUMENT, "a subscription needs a filter and a handler");
  es_shell_recover(client);
  es_error error = es_shell_check(client);
  if (error) return error;
  size_t filter_size = strlen(options->filter) + 1;
  subscriber *added = calloc(1, sizeof *added + filter_size);
  if (!added) return es_fail(ES_ERROR_STORAGE, "memory has run out");
  memcpy(added->filter, options->filter, filter_size);
  added->options = *options;
  error = give_to_core(client, added);
  if (error) {
    free(added);
    return es_explain(error, "cannot subscribe");
  }
  uint32_t number = added->number = ++client->last_subscription;
  added->next = client->subscribers;
  client->subscribers = added;
  if (subscription) *subscription = number;
  if (es_posix_status(client).state == ES_WAITING) return ES_ERROR_NONE;

  client->awaited = (awaited){.kind = AWAIT_SUBSCRIPTION, .subscription = number};
  error = es_shell_await(client, "cannot subscribe", client->options.timeout_ms);
  if (error == ES_ERROR_TIMEOUT) return ES_ERROR_NONE;
  if (error && find_active(client, number)) es_posix_unsubscribe(client, number, true);
  return error;
}

es_error es_posix_unsubscribe(es_posix *client, uint32_t subscription, bool keep) {
  if (es_shell_is_inherited(client)) return es_shell_check(client);
  subscriber *found = find_active(client, subscription);
  if (!found) return es_fail(ES_ERROR_BAD_ARGUMENT, "there is no such subscription, or it has ended");
  found->leaving = true;
  found->keep = keep;
  if (client->core) es_unsubscribe(client->core, found->handle, keep);
  es_shell_turn(client, 0);
  return ES_ERROR_NONE;
}

static void handle_next(es_posix *client) {
  parcel next = take_parcel(client);
  const subscriber *found = find_active(client, next.subscription);
  /* It changes if the handler's calls replace the core, to which the token would mean nothing. */
  uint64_t restart_at_ms = client->restart_at_ms;
  if (found) {
    uint32_t handle = found->handle;
    client->in_handler = true;
    found->options.handler(found->options.context, client, next.delivery);
    client->in_handler = false;
    if (client->core && client->restart_at_ms == restart_at_ms)
      es_ack(client->core, handle, next.delivery->ack_token);
  }
  free(next.delivery);
}

/* Only those that are here now, so that a busy topic cannot keep es_posix_run from returning. */
static void handle_arrivals(es_posix *client) {
  uint64_t slice_end_ms = es_shell_deadline(HANDLING_SLICE_MS);
  for (size_t left = client->parcels; left > 0 && client->first_parcel && !client->interrupted; left--) {
    if (es_shell_is_inherited(client)) return;
    handle_next(client);
    if (left > 1 && es_shell_now().monotonic_ms < slice_end_ms) continue;
    es_shell_turn(client, 0);
    slice_end_ms = es_shell_deadline(HANDLING_SLICE_MS);
  }
}

es_error es_posix_run(es_posix *client, uint32_t duration_ms) {
  if (client->in_handler) return es_fail(ES_ERROR_BAD_ARGUMENT, "a handler may not call es_posix_run");
  uint64_t deadline_ms = es_shell_deadline(duration_ms);
  do {
    bool due = client->first_parcel || client->interrupted || es_posix_status(client).state == ES_STOPPED;
    es_shell_turn(client, due ? 0 : deadline_ms);
    handle_arrivals(client);
    if (atomic_exchange(&client->interrupted, false))
      return es_fail(ES_ERROR_ABORTED, "the call was interrupted");
    if (es_posix_status(client).state == ES_STOPPED) return es_shell_check(client);
  } while (es_shell_now().monotonic_ms < deadline_ms);
  return ES_ERROR_NONE;
}
