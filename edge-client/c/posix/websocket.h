/* One WebSocket at a time to the gateway, by libwebsockets. Only es_ws_wait blocks. */
#ifndef EDGESEAL_POSIX_WEBSOCKET_H
#define EDGESEAL_POSIX_WEBSOCKET_H

#include "gateway.h"

typedef struct es_ws es_ws;

typedef struct {
  void (*opened)(void *context);
  void (*received)(void *context, const uint8_t *bytes, size_t size);
  /* The socket has closed, or could not be opened. Not called after es_ws_drop. */
  void (*closed)(void *context, const char *cause);
  void *context;
} es_ws_listener;

/* `gateway` must outlive it. Gives NULL if memory or descriptors have run out. */
es_ws *es_ws_new(es_gateway *gateway, es_ws_listener listener);
void es_ws_free(es_ws *ws);
/* In its place, for the child of a fork. It sends nothing, and takes no lock. */
void es_ws_abandon(es_ws *ws);

void es_ws_open(es_ws *ws);
void es_ws_drop(es_ws *ws);
/* Begins the closing handshake, after what has been sent. */
void es_ws_close(es_ws *ws);
bool es_ws_is_open(const es_ws *ws);

/* ES_MAX_FRAME_BYTES to fill for es_ws_send, or NULL while the socket is shut or full. */
uint8_t *es_ws_room(es_ws *ws);
void es_ws_send(es_ws *ws, size_t size);

/* Returns after anything has happened, or after that time. */
void es_ws_wait(es_ws *ws, uint32_t wait_ms);
/* Ends es_ws_wait, from any thread or signal handler. */
void es_ws_wake(es_ws *ws);

#endif
