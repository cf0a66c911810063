/* The core behind functions with plain arguments, so that Python repeats none of its structs. One thread, the
 * client's own, calls all of these. Other threads call only binding_offer and binding_pending. */
#include <edgeseal/host.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "events.h"

#define EXPORT __attribute__((visibility("default")))
#define MAX_SUBSCRIPTIONS 1024

#ifndef CLOCK_BOOTTIME
#define CLOCK_BOOTTIME CLOCK_MONOTONIC /* which on macOS runs on in sleep */
#endif

typedef struct {
  pthread_mutex_t mutex;
  es_client *client; /* NULL unless started */
  es_crypto crypto;
  es_storage storage;
  void (*close_storage)(es_storage *storage); /* NULL unless it is open */
  es_access access;
  es_config config;
  void *memory;
  const char *name;
  event_log events; /* the core adds to this one, while Python reads the other */
  event_log taken;
  uint64_t added;
  atomic_uint pending;
} binding;

static int64_t clock_ms(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static es_time now(void) { return (es_time){(uint64_t)clock_ms(CLOCK_BOOTTIME), clock_ms(CLOCK_REALTIME)}; }

static void wipe(void *bytes, size_t size) {
  static void *(*const volatile set)(void *, int, size_t) = memset;
  set(bytes, 0, size);
}

static bool fill_random(void *context, uint8_t *output, size_t size) {
  (void)context;
  return getentropy(output, size) == 0;
}

static void on_event(void *context, const es_event *event) {
  binding *self = context;
  log_event(&self->events, self->name, event);
}

static es_status_report report_of(const binding *self) {
  es_status_report report = {0};
  if (self->client) es_get_status(self->client, &report);
  return report;
}

static es_client *enter(binding *self) {
  pthread_mutex_lock(&self->mutex);
  return self->client;
}

static void leave(binding *self) {
  if (self->client) self->pending = report_of(self).pending;
  pthread_mutex_unlock(&self->mutex);
}

EXPORT const char *binding_error_name(es_error error) { return es_error_name(error); }
EXPORT const char *binding_error_text(es_error error) { return es_error_text(error); }
EXPORT const char *binding_subprotocol(void) { return ES_SUBPROTOCOL; }

/* Each of the four is the function of that name in es_crypto. */
EXPORT binding *binding_new(void *sha256, void *x25519, void *seal, void *open) {
  binding *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->crypto = (es_crypto){NULL, fill_random, sha256, x25519, seal, open};
  self->config = (es_config){.crypto = &self->crypto,
                             .storage = &self->storage,
                             .on_event = on_event,
                             .context = self,
                             .max_delivery_bytes = ES_MAX_FRAME_BYTES,
                             .output_bytes = ES_MAX_FRAME_BYTES,
                             .max_subscriptions = MAX_SUBSCRIPTIONS};
  self->memory = malloc(es_memory_bytes(&self->config));
  if (self->memory && pthread_mutex_init(&self->mutex, NULL) == 0) return self;
  free(self->memory);
  free(self);
  return NULL;
}

/* After binding_stop. */
EXPORT void binding_free(binding *self) {
  pthread_mutex_destroy(&self->mutex);
  free(self->events.data);
  free(self->taken.data);
  free(self->memory);
  wipe(self, sizeof *self);
  free(self);
}

/* Sets `words` to the problem, or else to the client's or the group's name. */
EXPORT es_error binding_set_access(binding *self, const char **words, const char *text, size_t size) {
  es_error error = es_parse_access(&self->access, words, text, size);
  if (error) return error;
  self->config.access = &self->access;
  *words = self->access.name;
  return ES_ERROR_NONE;
}

EXPORT bool binding_has_group_link(const binding *self) { return self->access.kind == ES_ACCESS_GROUP; }

/* With no folder, the storage is in RAM. On ES_ERROR_STORAGE, errno has the cause or is 0. */
EXPORT es_error binding_start(binding *self, const char *folder, const char *name, uint64_t outbox_bytes,
                              uint32_t outbox_messages, bool drop_oldest) {
  enter(self);
  self->config.name = name;
  self->config.outbox_messages = outbox_messages;
  self->config.outbox_bytes = outbox_bytes;
  self->config.drop_oldest = drop_oldest;
  es_client *client = NULL;
  es_error error = folder ? es_file_storage_open(&self->storage, folder, outbox_bytes)
                          : es_ram_storage_open(&self->storage, outbox_bytes);
  if (!error) {
    self->close_storage = folder ? es_file_storage_close : es_ram_storage_close;
    errno = 0;
    error = es_start(&client, self->memory, es_memory_bytes(&self->config), &self->config, now());
  }
  if (!error) {
    self->client = client;
    self->name = report_of(self).name;
    self->added = report_of(self).pending;
  }
  leave(self);
  return error;
}

EXPORT void binding_stop(binding *self) {
  enter(self);
  if (self->close_storage) self->close_storage(&self->storage);
  self->close_storage = NULL;
  self->client = NULL;
  wipe(self->memory, es_memory_bytes(&self->config));
  leave(self);
}

EXPORT bool binding_identity(binding *self, const char **name, const char **gateway) {
  enter(self);
  es_status_report report = report_of(self);
  leave(self);
  *name = report.name;
  *gateway = report.gateway;
  return report.accepted;
}

EXPORT uint32_t binding_pending(const binding *self) { return self->pending; }

/* Returns how many messages have entered the outbox in this start, and sets how many have left it. */
EXPORT uint64_t binding_progress(binding *self, uint64_t *left) {
  enter(self);
  uint64_t added = self->added;
  *left = added - self->pending;
  leave(self);
  return added;
}

/* Sets `data` to the events since the last call, until the next one. Returns their size, or -1. */
EXPORT int64_t binding_take_events(binding *self, const uint8_t **data) {
  enter(self);
  event_log events = self->events;
  self->events = self->taken;
  self->events.size = 0;
  self->taken = events;
  leave(self);
  *data = events.data;
  return events.out_of_memory ? -1 : (int64_t)events.size;
}

/* What few messages have. `Extras` in _core.py has the same fields. */
typedef struct {
  const char *const *headers; /* name, value, name, value… */
  size_t header_count;
  const void *origin; /* of the request that this answers, from its event */
  int64_t time_ms;
  uint64_t ttl_ms;
  bool retain;
  bool expects_reply;
} extras;

_Static_assert(sizeof(es_header) == 2 * sizeof(char *), "a list of strings serves as the headers");

static es_error add(binding *self, char id_text[ES_ID_TEXT_BYTES], es_message message, const extras *more) {
  static const extras none;
  if (!self->client) return ES_ERROR_CLOSED;
  if (!more) more = &none;
  message.headers = (const es_header *)more->headers;
  message.header_count = more->header_count;
  message.time_ms = more->time_ms;
  message.ttl_ms = more->ttl_ms;
  message.retain = more->retain;
  message.expects_reply = more->expects_reply;
  es_id id;
  es_origin origin;
  if (more->origin) memcpy(&origin, more->origin, sizeof origin);
  es_error error = more->origin ? es_reply(self->client, &id, &origin, &message, now())
                                : es_publish(self->client, &id, &message, now());
  if (error) return error;
  self->added++;
  es_format_id(id_text, self->name, &id);
  return ES_ERROR_NONE;
}

/* Sets `id`, which lasts until this thread's next call. */
EXPORT es_error binding_publish(binding *self, const char **id, const char *topic, const void *payload,
                                size_t size, const char *type, const extras *more) {
  static _Thread_local char text[ES_ID_TEXT_BYTES];
  enter(self);
  es_message message = {.topic = topic, .payload = payload, .payload_size = size, .content_type = type};
  es_error error = add(self, text, message, more);
  leave(self);
  *id = text;
  return error;
}

/* The same for any thread. It never waits, so its caller may hold Python's lock. Returns the id, or NULL if
 * the core is in use or did not take the message. */
EXPORT const char *binding_offer(binding *self, const char *topic, const void *payload, size_t size,
                                 const char *type, const extras *more) {
  static _Thread_local char text[ES_ID_TEXT_BYTES];
  if (pthread_mutex_trylock(&self->mutex) != 0) return NULL;
  es_message message = {.topic = topic, .payload = payload, .payload_size = size, .content_type = type};
  es_error error = add(self, text, message, more);
  leave(self);
  return error ? NULL : text;
}

/* The rest need a started client, and are the core's functions of the same names. */

EXPORT es_error binding_sync(binding *self) {
  es_error error = es_sync(enter(self));
  leave(self);
  return error;
}

EXPORT es_error binding_close(binding *self) {
  es_error error = es_close(enter(self), now());
  leave(self);
  return error;
}

EXPORT es_error binding_subscribe(binding *self, uint32_t *subscription, const char *filter, bool durable) {
  es_subscription options = {.filter = filter, .durable = durable};
  es_error error = es_subscribe(enter(self), subscription, &options);
  leave(self);
  return error;
}

EXPORT es_error binding_unsubscribe(binding *self, uint32_t subscription, bool keep) {
  es_error error = es_unsubscribe(enter(self), subscription, keep);
  leave(self);
  return error;
}

EXPORT void binding_ack(binding *self, uint32_t subscription, uint64_t token) {
  es_ack(enter(self), subscription, token);
  leave(self);
}

EXPORT es_socket_action binding_poll(binding *self, uint32_t *wait_ms) {
  es_client *client = enter(self);
  es_socket_action action = es_poll(client, wait_ms, now());
  leave(self);
  return action;
}

EXPORT void binding_socket_changed(binding *self, bool open) {
  es_client *client = enter(self);
  (open ? es_socket_opened : es_socket_closed)(client, now());
  leave(self);
}

EXPORT void binding_receive(binding *self, const uint8_t *bytes, size_t size) {
  es_client *client = enter(self);
  es_receive(client, bytes, size, now());
  leave(self);
}

EXPORT size_t binding_output(binding *self, uint8_t buffer[ES_MAX_FRAME_BYTES]) {
  es_client *client = enter(self);
  size_t size = es_output(client, buffer, now());
  leave(self);
  return size;
}
