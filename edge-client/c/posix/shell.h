/* What the files behind <edgeseal/posix.h> share. */
#ifndef EDGESEAL_POSIX_SHELL_H
#define EDGESEAL_POSIX_SHELL_H

#include <stdatomic.h>
#include <sys/types.h>

#include "problem.h"
#include "websocket.h"

typedef struct subscriber subscriber;
typedef struct parcel parcel;

/* What the call in progress waits for. Handlers run only between calls, so there is at most one. */
typedef struct {
  enum { AWAIT_NOTHING, AWAIT_LINK, AWAIT_RECEIPT, AWAIT_REPLY, AWAIT_SUBSCRIPTION } kind;
  es_id id;
  uint32_t subscription;
  bool settled;
  es_error error;
  es_delivery *reply;
} awaited;

struct es_posix {
  es_posix_options options; /* of its strings, only `folder` and `name` are kept, as copies */
  es_access access;         /* its `kind` is 0 if none was given */
  pid_t owner;
  es_storage storage;
  bool storage_open;
  void *memory;
  es_client *core; /* NULL from a failure of storage until that works again */
  bool core_failed;
  uint64_t restart_at_ms;
  es_status_report last_report; /* stands for the core's while there is none */
  char name[ES_MAX_NAME_BYTES + 1];

  es_gateway gateway;
  es_ws *_Atomic ws;      /* es_posix_interrupt may look before there is one */
  char link_problem[256]; /* why the socket last closed */

  awaited awaited;
  bool eventful; /* an event has come in this turn, so the caller must look before the socket waits */
  atomic_bool interrupted;

  subscriber *subscribers;
  uint32_t last_subscription;
  /* Deliveries that wait for their handlers. At most two of the worker's windows for each subscription. */
  parcel *first_parcel, *last_parcel;
  size_t parcels;
  bool in_handler;
};

/* loop.c */
es_time es_shell_now(void);
uint64_t es_shell_deadline(uint32_t timeout_ms);
/* Whether this is the child of a fork, which must leave the parent's keys, socket and file alone. */
bool es_shell_is_inherited(const es_posix *client);
/* Sends what is due, runs the core's timers, and waits for the socket, at most until the deadline. */
void es_shell_turn(es_posix *client, uint64_t deadline_ms);
/* Why no call can succeed now, if there is such a reason. */
es_error es_shell_check(es_posix *client);
/* Turns until `done`. Gives ES_ERROR_TIMEOUT, ES_ERROR_ABORTED, or what es_shell_check gives. */
es_error es_shell_wait(es_posix *client, bool (*done)(const es_posix *client), uint32_t timeout_ms);
/* Waits for `client->awaited` to be settled, and gives its error. */
es_error es_shell_await(es_posix *client, const char *subject, uint32_t timeout_ms);
void es_shell_settle(es_posix *client, es_error error);
void es_shell_emit(const es_posix *client, const es_event *event);
void es_shell_on_event(void *client, const es_event *event);
es_ws_listener es_shell_listener(es_posix *client);

/* connect.c */
/* Replaces a core that storage has stopped, if that is due. */
void es_shell_recover(es_posix *client);

/* publish.c */
void es_shell_on_outcome(es_posix *client, const es_event *event);

/* subscribe.c */
void es_shell_on_subscription(es_posix *client, const es_event *event);
/* Gives every subscription to a new core. */
void es_shell_resubscribe(es_posix *client);
void es_shell_drop_deliveries(es_posix *client);
void es_shell_drop_subscribers(es_posix *client);
/* One block, for free(). */
es_delivery *es_shell_copy_delivery(const es_delivery *delivery);

#endif
