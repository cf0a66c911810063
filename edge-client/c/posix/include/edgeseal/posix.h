/* The edgeseal client for a POSIX system: the core of <edgeseal/client.h> with a WebSocket, TLS, a folder and
 * a clock. It does its work inside these calls, so wait in es_posix_run and not in sleep(). After three
 * heartbeats (45 s by default) with no call, the session ends, and the next call that waits reconnects.
 *
 * One thread at a time may use a client, apart from es_posix_interrupt. A call that fails gives one of the
 * SDK's codes, and es_posix_problem then has the cause in words.
 *
 * If the disk fails, calls that write give ES_ERROR_STORAGE, and the disk is tried again each second. If the
 * folder is deleted, an enrolled device needs a new invite. A client has at most 1,024 subscriptions. It
 * raises no SIGPIPE, follows no redirect, and turns libwebsockets' log off for the whole process.
 *
 * A client does not survive a fork. In the child, calls give ES_ERROR_CLOSED, and es_posix_close writes and
 * sends nothing. The folder stays locked until the child calls that, execs or ends. */
#ifndef EDGESEAL_POSIX_H
#define EDGESEAL_POSIX_H

#include <edgeseal/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ES_FOREVER UINT32_MAX /* as a timeout */

typedef struct es_posix es_posix;

/* Zero is the default of each field. The client keeps no pointer but `on_event` and `context`. */
typedef struct {
  /* An invite, a group link or the text of a credential. NULL or "" uses the identity in `folder`. */
  const char *access;
  /* Holds one client's identity and outbox, for one process at a time. Give this or `in_memory`. */
  const char *folder;
  /* With a group link, the name to enrol under. Default a generated one. */
  const char *name;
  /* A ws: or wss: URL to use in place of the one in `access`. */
  const char *gateway;
  /* PEM certificates to trust for wss:, in place of the system's. */
  const char *ca_file;
  /* Gets the STATUS, RECEIPT, REFUSED, LOSS and ENDED events of <edgeseal/client.h>, during any call. It may
   * call only es_posix_status and es_posix_interrupt. What a call returns as its error is not also an event.
   */
  void (*on_event)(void *context, const es_event *event);
  void *context;
  uint64_t outbox_bytes;    /* default 64 MiB. A folder holds no more than it was first given */
  uint32_t outbox_messages; /* default as many as fit */
  uint32_t timeout_ms;      /* the longest wait of es_posix_connect and es_posix_subscribe. Default 30,000 */
  bool drop_oldest;         /* a full outbox gives up its oldest messages, and does not reject the new one */
  bool in_memory;           /* the outbox and an enrolled secret end with the client */
  bool wait;                /* wait for the link at every start, and not only at the first */
} es_posix_options;

/* The first time, this waits for the link and fails with the cause. After that it returns at once, and the
 * client keeps reconnecting. It also returns once a group's client awaits approval. On an error, `client` is
 * set to NULL. */
es_error es_posix_connect(es_posix **client, const es_posix_options *options);

/* Says goodbye, which takes at most a second, and frees the client, unless it is NULL. Unsent messages stay
 * in the folder for the next start. A handler may not call it. */
void es_posix_close(es_posix *client);

/* Keeps the link going and calls handlers, for that long. With 0, it does what is due and never waits. It
 * gives an error only if it is interrupted, or the client has stopped for good, as on revocation. */
es_error es_posix_run(es_posix *client, uint32_t duration_ms);

/* Makes the call that is waiting, or else the next one, give ES_ERROR_ABORTED. Any thread or signal handler
 * may call it, until es_posix_close is called. It ignores NULL. A signal handler on the connecting thread can
 * also interrupt es_posix_connect, which sets `client` as it begins. */
void es_posix_interrupt(es_posix *client);

/* Returns once the message is saved in the outbox. Sets `id`, unless that is NULL. */
es_error es_posix_enqueue(es_posix *client, es_id *id, const es_message *message);
/* Returns once the worker has stored the message. After a timeout or an interruption, it is still sent. */
es_error es_posix_publish(es_posix *client, es_id *id, const es_message *message, uint32_t timeout_ms);
/* Returns once every message in the outbox has a receipt or a refusal. */
es_error es_posix_flush(es_posix *client, uint32_t timeout_ms);

/* Publishes, and sets `reply` to the first answer, which the caller must free(). The request expires with the
 * timeout. */
es_error es_posix_request(es_posix *client, es_delivery **reply, const es_message *message,
                          uint32_t timeout_ms);
/* Enqueues the answer to a delivery whose `origin.permit_size` is not 0. `message->topic` is ignored. */
es_error es_posix_reply(es_posix *client, es_id *id, const es_origin *request, const es_message *message);

typedef struct {
  const char *filter;
  /* Called by es_posix_run, with one delivery at a time, which is acknowledged when it returns. It may call
   * anything here but es_posix_run and es_posix_close. A zero byte follows the topic, payload and content
   * type of a delivery or a reply. */
  void (*handler)(void *context, es_posix *client, const es_delivery *delivery);
  void *context;
  bool durable; /* collect deliveries on the server while this client is away */
} es_posix_subscription;

/* Waits for the worker to confirm it, unless the link is down or `timeout_ms` passes: then a refusal comes as
 * ES_EVENT_ENDED. Sets `subscription`, unless that is NULL, to the number that events give it. */
es_error es_posix_subscribe(es_posix *client, uint32_t *subscription, const es_posix_subscription *options);
/* Its handler is not called again. With `keep`, a durable subscription goes on collecting. A handler that
 * ends its own subscription loses its acknowledgement, so with `keep` that delivery comes again. */
es_error es_posix_unsubscribe(es_posix *client, uint32_t subscription, bool keep);

/* The report's strings last as long as the client. */
es_status_report es_posix_status(const es_posix *client);

/* Why this thread's last call failed, and the remedy. It quotes no secret. */
const char *es_posix_problem(void);

#ifdef __cplusplus
}
#endif

#endif
