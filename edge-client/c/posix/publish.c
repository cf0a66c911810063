/* Messages, requests and replies on their way out. */
#include <string.h>

#include "shell.h"

/* Whether `id` is among the `count` messages numbered from `first` up. */
static bool covers(const es_id *first, uint64_t count, const es_id *id) {
  return memcmp(first->stream, id->stream, sizeof id->stream) == 0 && id->number - first->number < count;
}

void es_shell_on_outcome(es_posix *client, const es_event *event) {
  awaited *call = &client->awaited;
  bool requesting = call->kind == AWAIT_REPLY && !call->settled;
  uint64_t count = event->kind == ES_EVENT_RECEIPT ? event->count : 1;
  bool wanted = (requesting || call->kind == AWAIT_RECEIPT) && covers(&event->id, count, &call->id);
  switch (event->kind) {
    case ES_EVENT_RECEIPT:
      if (wanted && !requesting) es_shell_settle(client, ES_ERROR_NONE);
      es_shell_emit(client, event);
      break;
    case ES_EVENT_REFUSED:
      if (wanted)
        es_shell_settle(client, event->error);
      else
        es_shell_emit(client, event);
      break;
    case ES_EVENT_REPLY:
      if (!wanted || !requesting) break;
      call->reply = es_shell_copy_delivery(event->delivery);
      es_shell_settle(client, call->reply ? ES_ERROR_NONE : ES_ERROR_STORAGE);
      break;
    default: /* the subscription to replies has ended */
      if (requesting && event->error) es_shell_settle(client, event->error);
  }
}

/* `request` is NULL unless the message is a reply. */
static es_error save(es_posix *client, es_id *id, const es_origin *request, const es_message *message) {
  es_shell_recover(client);
  es_error error = es_shell_check(client);
  if (error) return error;
  es_time now = es_shell_now();
  error = request ? es_reply(client->core, id, request, message, now)
                  : es_publish(client->core, id, message, now);
  if (!error) error = es_sync(client->core);
  return client->core_failed ? es_shell_check(client) : es_explain(error, "cannot enqueue the message");
}

es_error es_posix_enqueue(es_posix *client, es_id *id, const es_message *message) {
  es_error error = save(client, id, NULL, message);
  /* Even after a failure: a caller that only enqueues must still get the receipts that make room. */
  es_shell_turn(client, 0);
  return error;
}

es_error es_posix_reply(es_posix *client, es_id *id, const es_origin *request, const es_message *message) {
  es_error error = save(client, id, request, message);
  es_shell_turn(client, 0);
  return error;
}

static es_error send_and_await(es_posix *client, es_id *id, const es_message *message, uint32_t timeout_ms,
                               awaited call) {
  es_error error = save(client, &call.id, NULL, message);
  if (error) {
    es_shell_turn(client, 0);
    return error;
  }
  if (id) *id = call.id;
  client->awaited = call;
  return es_shell_await(client, "the message was refused", timeout_ms);
}

es_error es_posix_publish(es_posix *client, es_id *id, const es_message *message, uint32_t timeout_ms) {
  return send_and_await(client, id, message, timeout_ms, (awaited){.kind = AWAIT_RECEIPT});
}

es_error es_posix_request(es_posix *client, es_delivery **reply, const es_message *message,
                          uint32_t timeout_ms) {
  *reply = NULL;
  if (timeout_ms == 0) return es_fail(ES_ERROR_BAD_ARGUMENT, "a request's timeout must be above 0");
  es_message request = *message;
  request.expects_reply = true;
  request.ttl_ms = timeout_ms == ES_FOREVER ? 0 : timeout_ms;
  es_error error = send_and_await(client, NULL, &request, timeout_ms, (awaited){.kind = AWAIT_REPLY});
  if (!error) *reply = client->awaited.reply;
  return error;
}

static bool is_flushed(const es_posix *client) { return es_posix_status(client).pending == 0; }

es_error es_posix_flush(es_posix *client, uint32_t timeout_ms) {
  if (es_shell_is_inherited(client)) return es_shell_check(client);
  es_shell_recover(client);
  return es_shell_wait(client, is_flushed, timeout_ms);
}
