/* An edgeseal client with no I/O, no allocation and no globals. Bytes and the time go in; bytes and events
 * come out. <edgeseal/port.h> lists what the caller supplies. After es_start, the caller's loop is:
 *
 *   1. es_output, until it gives nothing or the socket is full: send each result as one binary message.
 *   2. es_poll: open or close the socket if it says so.
 *   3. Wait for the socket, at most as long as es_poll said. Pass on what happened with es_socket_opened,
 *      es_receive and es_socket_closed.
 *
 * Any other call may make output due, so go round again after it. One thread at a time may use a client.
 * In every struct that the caller fills in, zero is the default. */
#ifndef EDGESEAL_CLIENT_H
#define EDGESEAL_CLIENT_H

#include <edgeseal/port.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ES_SUBPROTOCOL "edgeseal.v1" /* for the WebSocket */

/* The TypeScript SDK's error codes. The core never gives the last three, which are for programs around it. */
typedef enum {
  ES_ERROR_NONE = 0,
  /* The worker refused a message or a subscription. */
  ES_ERROR_FORBIDDEN = 1,
  ES_ERROR_BAD_TOPIC = 2,
  ES_ERROR_TOO_LARGE = 3,
  ES_ERROR_MALFORMED = 4,
  ES_ERROR_EXPIRED = 5,
  ES_ERROR_RETAINED_FULL = 6,
  ES_ERROR_ALREADY_REPLIED = 7,
  ES_ERROR_TOO_MANY_SUBSCRIPTIONS = 8,
  ES_ERROR_DISPLACED = 9,
  ES_ERROR_REFUSED = 10,
  /* The client cannot connect with this secret. */
  ES_ERROR_BAD_ACCESS = 11,
  ES_ERROR_NOT_ENROLLED = 12,
  ES_ERROR_UNKNOWN_CLIENT = 13,
  ES_ERROR_REVOKED = 14,
  ES_ERROR_INVITE_USED = 15,
  ES_ERROR_INVITE_EXPIRED = 16,
  ES_ERROR_SECRET_REPLACED = 17,
  ES_ERROR_WRONG_SUITE = 18,
  ES_ERROR_NAME_TAKEN = 19,
  ES_ERROR_GROUP_FULL = 20,
  ES_ERROR_GROUP_CLOSED = 21,
  /* The link is down for now. */
  ES_ERROR_AWAITING_APPROVAL = 22,
  ES_ERROR_UNREACHABLE = 23,
  ES_ERROR_DISCONNECTED = 24,
  ES_ERROR_BUSY = 25,
  ES_ERROR_TOO_MANY_SESSIONS = 26,
  ES_ERROR_UNSUPPORTED_VERSION = 27,
  /* On this device. */
  ES_ERROR_BAD_ARGUMENT = 28,
  ES_ERROR_OUTBOX_FULL = 29,
  ES_ERROR_DROPPED = 30,
  ES_ERROR_STORAGE = 31,
  ES_ERROR_NO_CIPHER = 32, /* this build lacks the suite, or a function of es_crypto failed */
  ES_ERROR_CLOSED = 33,
  ES_ERROR_HANDLER_FAILED = 34,
  ES_ERROR_TIMEOUT = 35,
  ES_ERROR_ABORTED = 36
} es_error;

/* The SDK's spelling, such as "outbox_full". */
const char *es_error_name(es_error error);
/* The cause and the remedy, in words that may change. */
const char *es_error_text(es_error error);

typedef struct {
  /* Never goes back, and runs on in sleep, like CLOCK_BOOTTIME. It may begin anywhere at each es_start. */
  uint64_t monotonic_ms;
  /* Since 1970, or 0 if there is no such clock. It may be wrong. */
  int64_t wall_ms;
} es_time;

/* Text in one of these has no terminator. */
typedef struct {
  const uint8_t *data;
  size_t size;
} es_bytes;

/* ---- Invites, credentials and group links ---- */

#define ES_MAX_NAME_BYTES 64
#define ES_MAX_GATEWAY_BYTES 255
#define ES_MAX_ACCESS_BYTES 8192

typedef enum { ES_ACCESS_CREDENTIAL = 1, ES_ACCESS_INVITE = 2, ES_ACCESS_GROUP = 3 } es_access_kind;

typedef struct {
  uint8_t kind;  /* an es_access_kind */
  uint8_t suite; /* an id of <edgeseal/cipher.h> */
  uint8_t secret[32];
  uint8_t public_key[32];           /* only in a group link */
  char name[ES_MAX_NAME_BYTES + 1]; /* the client's, or the group's */
  char gateway[ES_MAX_GATEWAY_BYTES + 1];
} es_access;

/* Reads a link or the text of a credential file. Gives ES_ERROR_BAD_ACCESS or ES_ERROR_NO_CIPHER, and then
 * sets `problem`, unless that is NULL, to a sentence that quotes nothing of the text. A board that fills in
 * an es_access itself need not link this. */
es_error es_parse_access(es_access *access, const char **problem, const char *text, size_t size);

/* ---- Messages ---- */

/* With the sender's name, this is a message's id. */
typedef struct {
  uint8_t stream[8];
  uint64_t number;
} es_id;

#define ES_ID_TEXT_BYTES (ES_MAX_NAME_BYTES + 39)
/* Writes NAME/STREAM/NUMBER and a terminator. Returns its length. */
size_t es_format_id(char text[ES_ID_TEXT_BYTES], const char *name, const es_id *id);

typedef struct {
  const char *name;
  const char *value;
} es_header;

typedef struct {
  const char *topic;
  const void *payload;
  size_t payload_size;
  const char *content_type; /* NULL for none */
  const es_header *headers;
  size_t header_count;
  int64_t
      time_ms; /* when it was captured. Default now, if the wall clock or the worker has said when that is */
  /* It expires this long after the call. Default never. With no wall clock, a message may expire late if the
   * device is switched off before it has reached the worker. */
  uint64_t ttl_ms;
  bool retain;
  bool expects_reply; /* makes it a request: each answer comes as ES_EVENT_REPLY */
} es_message;

/* What a reply needs. It holds no pointer, so a copy can be used after the event. */
#define ES_MAX_PERMIT_BYTES 64
typedef struct {
  char from[ES_MAX_NAME_BYTES + 1]; /* the sender's name, vouched for by the worker */
  uint8_t permit_size;              /* 0 unless the message is a request */
  uint8_t permit[ES_MAX_PERMIT_BYTES];
  es_id id;
} es_origin;

/* Its pointers are good until the event's callback returns. */
typedef struct {
  es_origin origin;
  es_bytes topic;
  es_bytes payload;
  es_bytes content_type;
  es_bytes headers; /* for es_next_header */
  int64_t time_ms;
  uint64_t received_at_ms;
  uint64_t ack_token; /* for es_ack */
  /* If not 0, the delivery had this size, which is over `max_delivery_bytes`. At most its topic is here. */
  uint32_t oversized_bytes;
  bool retained;
} es_delivery;

/* Takes the first header off `headers`, which is a copy of a delivery's. Returns false if none is left. */
bool es_next_header(es_bytes *headers, es_bytes *name, es_bytes *value);

/* ---- Events ---- */

typedef enum { ES_CONNECTING = 0, ES_ONLINE = 1, ES_WAITING = 2, ES_STOPPED = 3 } es_state;

/* Each names the fields of es_event that it sets. Ignore a kind that you do not know. */
typedef enum {
  /* state, error, retry_in_ms. ES_STOPPED is final, and leaves the outbox in storage. */
  ES_EVENT_STATUS = 1,
  /* id, count: the worker has stored `count` messages, numbered from `id` up. */
  ES_EVENT_RECEIPT = 2,
  /* id, topic (its first 256 bytes), error: a message has left the outbox: refused, dropped or damaged. */
  ES_EVENT_REFUSED = 3,
  /* subscription: the worker has confirmed it, as it does in each session. */
  ES_EVENT_SUBSCRIBED = 4,
  /* subscription, delivery. Each comes once in a start, even if the link is cut before its es_ack. */
  ES_EVENT_DELIVERY = 5,
  /* subscription, expired, overflowed, interrupted: deliveries that will never come. */
  ES_EVENT_LOSS = 6,
  /* subscription, error: it is over, and its filter may be freed. No error after es_unsubscribe.
   * Subscription 0 is the client's own for replies, which the next request makes again. */
  ES_EVENT_ENDED = 7,
  /* id (the request's), delivery. It needs no es_ack. */
  ES_EVENT_REPLY = 8,
  /* id, new_id. Only with `keep_stream`: the waiting messages from `id` up are now numbered from `new_id` up.
   */
  ES_EVENT_RENUMBERED = 9
} es_event_kind;

typedef struct {
  uint8_t kind;     /* an es_event_kind */
  uint8_t state;    /* an es_state */
  uint8_t error;    /* an es_error */
  bool interrupted; /* an unknown number of deliveries were missed while the client was away */
  uint32_t retry_in_ms;
  uint32_t subscription;
  uint32_t count;
  es_id id;
  es_id new_id;
  uint64_t expired;
  uint64_t overflowed;
  es_bytes topic;
  const es_delivery *delivery;
} es_event;

/* ---- The client ---- */

typedef struct es_client es_client;

#define ES_MIN_OUTPUT_BYTES 256
#define ES_MAX_FRAME_BYTES 1048576

typedef struct {
  const es_crypto *crypto;   /* both must outlive the client */
  const es_storage *storage; /* one client at a time may use it */
  /* NULL uses the identity in storage. A link that has been taken up already is ignored, so firmware may give
   * the same one at every start. A credential's secret is never stored. */
  const es_access *access;
  /* With a group link, the name to enrol under. Default the stored one, or else a random one. */
  const char *name;
  /* It may call es_publish, es_reply, es_sync, es_subscribe, es_unsubscribe, es_ack and es_get_status. */
  void (*on_event)(void *context, const es_event *event);
  void *context;
  /* From 64 to ES_MAX_FRAME_BYTES. It counts topic, payload and headers, and about 60 bytes and the sender's
   * name. */
  uint32_t max_delivery_bytes;
  /* The size of es_output's buffer, from ES_MIN_OUTPUT_BYTES to ES_MAX_FRAME_BYTES. A message's topic,
   * payload and headers must be about 100 bytes smaller. */
  uint32_t output_bytes;
  uint32_t max_subscriptions; /* at most 4,096 */
  uint32_t outbox_messages;   /* messages in the outbox. Default as many as storage holds */
  /* A full outbox gives up its oldest messages, up to a sector of them, and does not reject the new one. */
  bool drop_oldest;
  /* Go on with the last start's stream, for a device that starts often, as from deep sleep. An id is then
   * final only once its message has been sent. Until then a restart may change it, with no event. */
  bool keep_stream;
  /* Topics, payloads and headers in the outbox. Default as much as storage holds. */
  uint64_t outbox_bytes;
} es_config;

/* The memory that es_start needs. The function gives the same, for callers in other languages. */
#define ES_MEMORY_BYTES(max_subscriptions, max_delivery_bytes) \
  (2304 + 96 * (size_t)(max_subscriptions) +                   \
   ((max_delivery_bytes) < 512 ? 512 : (size_t)(max_delivery_bytes)))
size_t es_memory_bytes(const es_config *config);

/* Loads the identity and the outbox, and needs no link. `memory` has any alignment, and holds the client and
 * its secrets until the caller wipes it. Gives ES_ERROR_NOT_ENROLLED if there is no access and no stored
 * identity; ES_ERROR_BAD_ACCESS if the storage belongs to a client of another name; and ES_ERROR_STORAGE if
 * it fails, or was written with other sizes or in a newer format. It sends no event. */
es_error es_start(es_client **client, void *memory, size_t memory_bytes, const es_config *config,
                  es_time now);

/* Stores which messages have their receipts, and stops the client. Then send what es_output gives, which is
 * the last acknowledgements and a goodbye, and close the socket. Call it before deep sleep. */
es_error es_close(es_client *client, es_time now);

/* Erases the identity and the outbox. No client may be using the storage. */
es_error es_forget(const es_storage *storage);

typedef struct {
  const char *name;
  const char *gateway; /* the URL to open */
  uint32_t pending;    /* messages that have no receipt yet */
  uint8_t state;       /* an es_state */
  uint8_t error;       /* an es_error: why it last waited, or stopped. None while online */
  bool accepted;       /* this access has been accepted before, from this storage */
} es_status_report;

void es_get_status(const es_client *client, es_status_report *report);

/* Puts a message in the outbox and sets `id`, unless that is NULL. The message survives a power failure once
 * es_sync has returned, or es_output has given it out; so many messages can share one sync. Its end is an
 * ES_EVENT_RECEIPT or an ES_EVENT_REFUSED, in this start or a later one. On an error, nothing is added. */
es_error es_publish(es_client *client, es_id *id, const es_message *message, es_time now);
/* The same, as the answer to a request. `message->topic` is ignored. */
es_error es_reply(es_client *client, es_id *id, const es_origin *request, const es_message *message,
                  es_time now);
es_error es_sync(es_client *client);

typedef struct {
  const char *filter; /* not copied: it must last until ES_EVENT_ENDED, or until the client stops */
  uint32_t window;    /* how many deliveries may wait for es_ack. Default the worker's limit */
  bool durable;       /* collect deliveries on the server while this client is away */
} es_subscription;

/* Sets `subscription` to a number that is not 0. The client subscribes again in every session. */
es_error es_subscribe(es_client *client, uint32_t *subscription, const es_subscription *options);
/* No more deliveries come, and ES_EVENT_ENDED follows. With `keep`, a durable subscription goes on
 * collecting. Without it, the end of a durable one waits for the link. */
es_error es_unsubscribe(es_client *client, uint32_t subscription, bool keep);
/* Says that this delivery, and all before it in its subscription, have been handled. */
void es_ack(es_client *client, uint32_t subscription, uint64_t ack_token);

/* ---- The socket ---- */

typedef enum {
  ES_SOCKET_LEAVE = 0,
  /* Begin to open a WebSocket to the gateway. Report es_socket_opened, or es_socket_closed if that fails. */
  ES_SOCKET_OPEN = 1,
  /* Drop the socket, or the attempt to open one, with whatever it has not sent. Nothing need be reported. */
  ES_SOCKET_CLOSE = 2
} es_socket_action;

/* Runs the timers. Sets `wait_ms` to the longest time until the next call, which is 0 after an action. */
es_socket_action es_poll(es_client *client, uint32_t *wait_ms, es_time now);
void es_socket_opened(es_client *client, es_time now);
void es_socket_closed(es_client *client, es_time now);
/* Takes the bytes of the socket's binary messages, cut anywhere. */
void es_receive(es_client *client, const uint8_t *bytes, size_t size, es_time now);
/* Fills a buffer of `output_bytes` with whole frames, and returns their size, or 0. Each result must be sent,
 * in order, as one binary message. */
size_t es_output(es_client *client, uint8_t *buffer, es_time now);

#ifdef __cplusplus
}
#endif

#endif
