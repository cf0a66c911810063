/* A client's beginning and end, and its recovery when storage fails. */
#include <edgeseal/host.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "crypto.h"
#include "shell.h"

enum { MAX_SUBSCRIPTIONS = 1024, DEFAULT_TIMEOUT_MS = 30000, GOODBYE_MS = 1000, RESTART_MS = 1000 };

#define MEMORY_BYTES ES_MEMORY_BYTES(MAX_SUBSCRIPTIONS, ES_MAX_FRAME_BYTES)

static es_error out_of_memory(void) {
  return es_fail(ES_ERROR_STORAGE, "memory or descriptors have run out");
}

static es_error open_storage(es_posix *client) {
  const char *folder = client->options.folder;
  uint64_t bytes = client->options.outbox_bytes;
  es_error error = folder ? es_file_storage_open(&client->storage, folder, bytes)
                          : es_ram_storage_open(&client->storage, bytes);
  client->storage_open = !error;
  if (error != ES_ERROR_STORAGE) return es_explain(error, "cannot make an outbox of outbox_bytes");
  if (!folder) return out_of_memory();
  if (errno == EWOULDBLOCK)
    return es_fail(error, "another client is using %s; give each a folder of its own", folder);
  if (errno == EILSEQ)
    return es_fail(error, "%s holds a store that is not ours, or is of a newer version", folder);
  return es_fail(error, "uid %u cannot use %s: %s", (unsigned)geteuid(), folder, strerror(errno));
}

static void close_storage(es_posix *client) {
  if (client->storage_open)
    (client->options.folder ? es_file_storage_close : es_ram_storage_close)(&client->storage);
  client->storage_open = false;
}

static es_error start_core(es_posix *client) {
  es_error error = client->storage_open ? ES_ERROR_NONE : open_storage(client);
  if (error) return error;
  es_config config = {
      .crypto = &es_openssl_crypto,
      .storage = &client->storage,
      .access = client->access.kind ? &client->access : NULL,
      /* If the folder has been lost, a group link must not give a running program another name. */
      .name = client->name[0] ? client->name : client->options.name,
      .on_event = es_shell_on_event,
      .context = client,
      .max_delivery_bytes = ES_MAX_FRAME_BYTES,
      .output_bytes = ES_MAX_FRAME_BYTES,
      .max_subscriptions = MAX_SUBSCRIPTIONS,
      .outbox_messages = client->options.outbox_messages,
      .drop_oldest = client->options.drop_oldest,
      .outbox_bytes = client->options.outbox_bytes,
  };
  error = es_start(&client->core, client->memory, MEMORY_BYTES, &config, es_shell_now());
  if (error) {
    client->core = NULL;
    const char *folder = client->options.folder ? client->options.folder : "memory";
    if (error == ES_ERROR_BAD_ACCESS)
      return es_fail(error, "%s belongs to a client of another name; give each a folder of its own", folder);
    if (error == ES_ERROR_BAD_ARGUMENT) return es_fail(error, "no client can have that name");
    return es_explain(error, folder);
  }
  es_get_status(client->core, &client->last_report);
  snprintf(client->name, sizeof client->name, "%s", client->last_report.name);
  return ES_ERROR_NONE;
}

void es_shell_recover(es_posix *client) {
  if (es_shell_is_inherited(client)) return;
  if (client->core_failed) {
    es_get_status(client->core, &client->last_report);
    client->core = NULL;
    client->core_failed = false;
    es_ws_drop(client->ws);
    es_shell_drop_deliveries(client);
  }
  if (client->core || es_shell_now().monotonic_ms < client->restart_at_ms) return;
  client->restart_at_ms = es_shell_deadline(RESTART_MS);
  if (client->options.folder) close_storage(client);
  if (start_core(client) == ES_ERROR_NONE) es_shell_resubscribe(client);
}

static es_error take_options(es_posix *client, const es_posix_options *options) {
  client->options = *options;
  client->options.folder = options->folder ? strdup(options->folder) : NULL;
  client->options.name = options->name ? strdup(options->name) : NULL;
  client->options.access = client->options.gateway = client->options.ca_file = NULL;
  if (options->timeout_ms == 0) client->options.timeout_ms = DEFAULT_TIMEOUT_MS;
  if (!client->options.folder != !options->folder || !client->options.name != !options->name)
    return out_of_memory();
  if (options->in_memory ? options->folder != NULL : !options->folder || !*options->folder)
    return es_fail(ES_ERROR_BAD_ARGUMENT, "give either a folder or in_memory");
  if (!options->access || !*options->access) return ES_ERROR_NONE;
  const char *problem = "";
  es_error error = es_parse_access(&client->access, &problem, options->access, strlen(options->access));
  return error ? es_fail(error, "%s", problem) : error;
}

static es_error start(es_posix *client, const es_posix_options *options) {
  es_error error = take_options(client, options);
  if (error) return error;
  client->memory = malloc(MEMORY_BYTES);
  if (!client->memory) return out_of_memory();
  error = start_core(client);
  if (error) return error;
  const char *url = options->gateway ? options->gateway : client->last_report.gateway;
  error = es_gateway_init(&client->gateway, url, options->ca_file);
  if (error) return error;
  client->ws = es_ws_new(&client->gateway, es_shell_listener(client));
  if (!client->ws) return out_of_memory();
  if (client->last_report.accepted && !options->wait) return ES_ERROR_NONE;

  client->awaited = (awaited){.kind = AWAIT_LINK};
  error = es_shell_await(client, "cannot connect", client->options.timeout_ms);
  return error == ES_ERROR_AWAITING_APPROVAL && !options->wait ? ES_ERROR_NONE : error;
}

es_error es_posix_connect(es_posix **client, const es_posix_options *options) {
  *client = NULL;
  es_posix *made = calloc(1, sizeof *made);
  if (!made) return out_of_memory();
  made->owner = getpid();
  /* A signal's handler may interrupt it through `client`, from here until that is NULL again. */
  atomic_signal_fence(memory_order_seq_cst);
  *client = made;
  es_error error = start(made, options);
  if (error) {
    *client = NULL;
    es_posix_close(made);
  }
  return error;
}

/* The closing handshake shows that the last acknowledgements have reached the gateway. */
static void say_goodbye(es_posix *client) {
  uint64_t deadline_ms = es_shell_deadline(GOODBYE_MS);
  for (es_time now = es_shell_now(); es_ws_is_open(client->ws) && now.monotonic_ms < deadline_ms;
       now = es_shell_now()) {
    uint8_t *room = es_ws_room(client->ws);
    if (room) es_ws_send(client->ws, es_output(client->core, room, now));
    if (es_ws_room(client->ws)) es_ws_close(client->ws);
    es_ws_wait(client->ws, (uint32_t)(deadline_ms - now.monotonic_ms));
  }
}

static void end_link(es_posix *client) {
  client->options.on_event = NULL;
  /* If it cannot store which messages have receipts, they are sent again, and the worker sees through that.
   */
  if (client->core) es_close(client->core, es_shell_now());
  if (client->core && client->ws) say_goodbye(client);
  es_ws_free(atomic_exchange(&client->ws, NULL));
}

void es_posix_close(es_posix *client) {
  if (!client) return;
  if (es_shell_is_inherited(client))
    es_ws_abandon(client->ws);
  else
    end_link(client);
  es_gateway_clear(&client->gateway);
  close_storage(client);
  es_shell_drop_deliveries(client);
  es_shell_drop_subscribers(client);
  free((char *)client->options.folder);
  free((char *)client->options.name);
  if (client->memory) OPENSSL_cleanse(client->memory, MEMORY_BYTES);
  free(client->memory);
  OPENSSL_cleanse(client, sizeof *client);
  free(client);
}
