#include "websocket.h"

#include <errno.h>
#include <libwebsockets.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lookup.h"

enum { CHUNK_BYTES = 65536, DESCRIPTORS = 32, STEP_TIMEOUT_S = 10 };

typedef enum { SHUT, RESOLVING, NEXT_ADDRESS, CONNECTING, OPEN, CLOSING } phase;

struct es_ws {
  lws_sorted_usec_list_t timer; /* first, so that its callback can find the rest */
  struct lws_context *lws;
  struct lws *socket;
  es_gateway *gateway;
  es_ws_listener listener;
  phase phase;
  es_lookup *lookup; /* outlives an attempt that is dropped, so that a slow resolver costs one thread */
  es_addresses addresses;
  size_t tried;        /* addresses, in this attempt */
  size_t address_turn; /* moves past an address that fails, so one that hangs is not first next time */
  char cause[256];
  size_t unsent_size;
  uint8_t unsent[LWS_PRE + ES_MAX_FRAME_BYTES];
};

/* libwebsockets sets up globals with each context. */
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

/* OpenSSL writes without MSG_NOSIGNAL, so SIGPIPE is blocked while libwebsockets runs. */
static sigset_t block_sigpipe(void) {
  sigset_t sigpipe, before;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  return before;
}

static void discard_sigpipe(sigset_t before) {
  if (sigismember(&before, SIGPIPE)) return;
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
  pthread_sigmask(SIG_UNBLOCK, &sigpipe, NULL);
}

static void shut(es_ws *ws, const char *cause) {
  ws->phase = SHUT;
  ws->socket = NULL;
  ws->listener.closed(ws->listener.context, cause);
}

static void address_failed(es_ws *ws, const char *cause) {
  int certificate_error = ws->gateway->certificate_error;
  if (certificate_error == X509_V_OK)
    snprintf(ws->cause, sizeof ws->cause, "%s", cause ? cause : "the connection failed");
  else
    snprintf(ws->cause, sizeof ws->cause,
             "its certificate is refused (%s); check the URL, ca_file and the clock",
             X509_verify_cert_error_string(certificate_error));
  ws->socket = NULL;
  ws->address_turn++;
  ws->phase = NEXT_ADDRESS;
}

/* Returns -1 to close the socket. */
static int write_next(es_ws *ws) {
  size_t size = ws->unsent_size;
  ws->unsent_size = 0;
  if (ws->phase == CLOSING && size == 0) {
    lws_close_reason(ws->socket, LWS_CLOSE_STATUS_NORMAL, NULL, 0);
    return -1;
  }
  if (ws->phase == CLOSING) lws_callback_on_writable(ws->socket);
  /* It keeps what the kernel does not take, and calls again only when that has gone. */
  return size > 0 && lws_write(ws->socket, ws->unsent + LWS_PRE, size, LWS_WRITE_BINARY) < 0 ? -1 : 0;
}

static int on_lws(struct lws *socket, enum lws_callback_reasons reason, void *user, void *in, size_t size) {
  (void)user;
  es_ws *ws = socket ? lws_context_user(lws_get_context(socket)) : NULL;
  if (!ws || socket != ws->socket) return 0;
  switch (reason) {
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
      address_failed(ws, in);
      break;
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
      ws->phase = OPEN;
      ws->unsent_size = 0;
      ws->listener.opened(ws->listener.context);
      break;
    case LWS_CALLBACK_CLIENT_RECEIVE:
      if (lws_frame_is_binary(socket)) ws->listener.received(ws->listener.context, in, size);
      break;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
      return write_next(ws);
    /* It comes last, however the socket ended. */
    case LWS_CALLBACK_WSI_DESTROY:
      if (ws->phase == CONNECTING)
        address_failed(ws, NULL);
      else
        shut(ws, "the connection was closed");
      break;
    default:
      break;
  }
  return 0;
}

static void connect_next(es_ws *ws) {
  es_gateway *gateway = ws->gateway;
  gateway->certificate_error = X509_V_OK;
  ws->phase = CONNECTING;
  ws->tried++;
  /* gateway.c has OpenSSL check the host name. */
  int tls = gateway->tls ? LCCSCF_USE_SSL | LCCSCF_SKIP_SERVER_CERT_HOSTNAME_CHECK : 0;
  struct lws_client_connect_info request = {
      .context = ws->lws,
      .address = ws->addresses.numeric[ws->address_turn % ws->addresses.count],
      .port = gateway->port,
      .host = gateway->authority,
      .path = gateway->path,
      .ssl_connection = tls | LCCSCF_HTTP_NO_FOLLOW_REDIRECT,
      .alpn = "http/1.1",
      .protocol = ES_SUBPROTOCOL,
      .pwsi = &ws->socket,
  };
  if (!lws_client_connect_via_info(&request) && ws->phase == CONNECTING) address_failed(ws, NULL);
}

/* Takes an attempt to open as far as it goes without waiting. */
static void advance(es_ws *ws) {
  if (ws->phase == RESOLVING && es_lookup_result(ws->lookup, &ws->addresses)) {
    es_lookup_free(ws->lookup);
    ws->lookup = NULL;
    ws->tried = 0;
    ws->phase = NEXT_ADDRESS;
    if (ws->addresses.count == 0) shut(ws, gai_strerror(ws->addresses.error));
  }
  while (ws->phase == NEXT_ADDRESS) {
    if (ws->tried < ws->addresses.count)
      connect_next(ws);
    else
      shut(ws, ws->cause);
  }
}

static void wake(void *ws) { es_ws_wake(ws); }

/* A timer may run just before libwebsockets polls, which must then not wait. */
static void on_timer(lws_sorted_usec_list_t *timer) { wake(timer); }

es_ws *es_ws_new(es_gateway *gateway, es_ws_listener listener) {
  static const struct lws_protocols protocols[] = {
      {.name = ES_SUBPROTOCOL, .callback = on_lws, .rx_buffer_size = CHUNK_BYTES}, {0}};
  es_ws *ws = calloc(1, sizeof *ws);
  if (!ws) return NULL;
  ws->gateway = gateway;
  ws->listener = listener;
  struct lws_context_creation_info settings = {
      .port = CONTEXT_PORT_NO_LISTEN,
      .protocols = protocols,
      .user = ws,
      .uid = -1,
      .gid = -1,
      .options = gateway->tls ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
      .provided_client_ssl_ctx = gateway->tls,
      /* Else it would obey http_proxy, even for the hosts in no_proxy. */
      .http_proxy_address = "",
      .fd_limit_per_thread = DESCRIPTORS,
      .pt_serv_buf_size = CHUNK_BYTES,
      .timeout_secs = STEP_TIMEOUT_S,
  };
  pthread_mutex_lock(&setup_lock);
  lws_set_log_level(0, NULL);
  /* A new context makes the whole process ignore SIGPIPE, which is the program's to decide. */
  struct sigaction on_sigpipe;
  sigaction(SIGPIPE, NULL, &on_sigpipe);
  ws->lws = lws_create_context(&settings);
  sigaction(SIGPIPE, &on_sigpipe, NULL);
  pthread_mutex_unlock(&setup_lock);
  if (ws->lws) return ws;
  free(ws);
  return NULL;
}

void es_ws_free(es_ws *ws) {
  if (!ws) return;
  es_lookup_free(ws->lookup);
  es_ws_drop(ws);
  sigset_t signals = block_sigpipe();
  pthread_mutex_lock(&setup_lock);
  lws_context_destroy(ws->lws);
  pthread_mutex_unlock(&setup_lock);
  discard_sigpipe(signals);
  free(ws);
}

/* libwebsockets cannot free its context without ending the connection, which is the parent's too. */
void es_ws_abandon(es_ws *ws) {
  if (ws && ws->socket) close(lws_get_socket_fd(ws->socket));
  free(ws);
}

void es_ws_open(es_ws *ws) {
  es_ws_drop(ws);
  ws->phase = RESOLVING;
  if (!ws->lookup) ws->lookup = es_lookup_start(ws->gateway->host, wake, ws);
  if (!ws->lookup) shut(ws, "no thread could be started to resolve its name");
}

void es_ws_drop(es_ws *ws) {
  struct lws *socket = ws->socket;
  if (ws->phase == CONNECTING) ws->address_turn++;
  ws->phase = SHUT;
  ws->socket = NULL;
  if (!socket) return;
  sigset_t signals = block_sigpipe();
  /* Else libwebsockets would go on sending what it holds. */
  shutdown(lws_get_socket_fd(socket), SHUT_RDWR);
  lws_set_timeout(socket, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_SYNC);
  discard_sigpipe(signals);
}

void es_ws_close(es_ws *ws) {
  if (ws->phase != OPEN) return;
  ws->phase = CLOSING;
  lws_callback_on_writable(ws->socket);
}

bool es_ws_is_open(const es_ws *ws) { return ws->phase == OPEN || ws->phase == CLOSING; }

uint8_t *es_ws_room(es_ws *ws) {
  return ws->phase == OPEN && ws->unsent_size == 0 ? ws->unsent + LWS_PRE : NULL;
}

void es_ws_send(es_ws *ws, size_t size) {
  ws->unsent_size = size;
  if (size > 0) lws_callback_on_writable(ws->socket);
}

void es_ws_wait(es_ws *ws, uint32_t wait_ms) {
  sigset_t signals = block_sigpipe();
  phase before = ws->phase;
  advance(ws);
  bool waits = wait_ms > 0 && ws->phase == before;
  if (waits) lws_sul_schedule(ws->lws, 0, &ws->timer, on_timer, (lws_usec_t)wait_ms * LWS_US_PER_MS);
  lws_service(ws->lws, waits ? 0 : -1);
  lws_sul_cancel(&ws->timer);
  advance(ws);
  discard_sigpipe(signals);
}

void es_ws_wake(es_ws *ws) {
  int callers_errno = errno;
  lws_cancel_service(ws->lws);
  errno = callers_errno;
}
