/* Starting a client, and ending it. */
#include "core.h"

enum { MAX_SUBSCRIPTIONS = 4096, ALIGNMENT = 8 };

_Static_assert(ES_MEMORY_BYTES(0, 0) >=
                   ALIGNMENT + sizeof(es_client) + sizeof(es_slot) + ES_MIN_INPUT_BYTES + ES_MAX_TAG_SIZE,
               "ES_MEMORY_BYTES must cover the client, the slot for replies and the input buffer");
_Static_assert(ES_MEMORY_BYTES(1, 0) - ES_MEMORY_BYTES(0, 0) >= sizeof(es_slot), "and each subscription");
#if ES_MAX_NAME_BYTES != WIRE_nameBytes || ES_MAX_FRAME_BYTES != WIRE_frameBytes
#error "client.h must agree with proto/constants.json"
#endif

void es_emit(es_client *client, const es_event *event) {
  if (client->config.on_event) client->config.on_event(client->config.context, event);
}

void es_forget_bytes(void *secret, size_t size) {
  for (volatile uint8_t *byte = secret; size > 0; size--) *byte++ = 0;
}

void es_random(es_client *client, uint8_t *output, size_t size) {
  const es_crypto *crypto = client->config.crypto;
  if (crypto->random(crypto->context, output, size)) return;
  memset(output, 0, size);
  client->crypto_failed = true;
}

uint64_t es_random_number(es_client *client, size_t size) {
  uint8_t bytes[8];
  es_random(client, bytes, size);
  return es_max(es_load_number(bytes, size), 1);
}

size_t es_memory_bytes(const es_config *config) {
  return ES_MEMORY_BYTES(config->max_subscriptions, config->max_delivery_bytes);
}

static bool is_usable_storage(const es_storage *storage) {
  if (!storage || !storage->read || !storage->write || !storage->erase) return false;
  const uint32_t unit = storage->write_bytes;
  return unit >= 1 && unit <= ES_MAX_WRITE_BYTES && (unit & (unit - 1)) == 0 &&
         storage->sectors >= ES_MIN_SECTORS && storage->sector_bytes >= ES_MIN_SECTOR_BYTES &&
         storage->sector_bytes <= ES_MAX_SECTOR_BYTES && storage->sector_bytes % unit == 0;
}

static bool is_usable(const es_config *config) {
  const es_crypto *crypto = config->crypto;
  return crypto && crypto->random && crypto->sha256 && crypto->x25519 && crypto->seal && crypto->open &&
         is_usable_storage(config->storage) && config->max_subscriptions <= MAX_SUBSCRIPTIONS &&
         config->max_delivery_bytes >= WIRE_minDeliveryBytes &&
         config->max_delivery_bytes <= ES_MAX_FRAME_BYTES && config->output_bytes >= ES_MIN_OUTPUT_BYTES &&
         config->output_bytes <= ES_MAX_FRAME_BYTES;
}

static es_error load(es_client *client) {
  /* A process that was killed may have left writes that the disk does not have yet. */
  client->medium = (es_medium){client->config.storage, .unsynced = true};
  es_store_load(client);
  es_outbox_load(client);
  es_clock_start(client);
  if (!es_medium_sync(&client->medium)) return ES_ERROR_STORAGE;
  const es_error error = es_keyring_start(client);
  return client->crypto_failed ? ES_ERROR_NO_CIPHER : error;
}

es_error es_start(es_client **started, void *memory, size_t memory_bytes, const es_config *config,
                  es_time now) {
  *started = NULL;
  if (!memory || !is_usable(config) || memory_bytes < es_memory_bytes(config)) return ES_ERROR_BAD_ARGUMENT;
  es_client *client = (es_client *)((uint8_t *)memory + -(uintptr_t)memory % ALIGNMENT);
  const size_t state_bytes = sizeof *client + (config->max_subscriptions + 1) * sizeof(es_slot);
  memset(client, 0, state_bytes);
  client->config = *config;
  client->now = now;
  client->slots = (es_slot *)(client + 1);
  client->slots_used = 1;
  client->input = (uint8_t *)client + state_bytes;
  client->outage_since_ms = now.monotonic_ms;
  const es_error error = load(client);
  if (error) {
    es_forget_bytes(client, sizeof *client);
    return error;
  }
  client->config.access = NULL;
  client->config.name = NULL;

  client->phase = ES_PHASE_OPEN_DUE;
  *started = client;
  return ES_ERROR_NONE;
}

es_error es_sync(es_client *client) {
  return es_medium_sync(&client->medium) ? ES_ERROR_NONE : ES_ERROR_STORAGE;
}

es_error es_close(es_client *client, es_time now) {
  client->now = now;
  if (client->error != ES_ERROR_CLOSED) es_save_at_close(client);
  const es_error error = es_sync(client);
  if (client->state == ES_STOPPED) return error;
  /* The caller closes the socket, once the goodbye has left. */
  client->socket_open = false;
  client->phase = client->phase == ES_PHASE_READY ? ES_PHASE_BYE_DUE : ES_PHASE_STOPPED;
  es_link_stop(client, ES_ERROR_CLOSED);
  return error;
}

es_error es_forget(const es_storage *storage) {
  if (!is_usable_storage(storage)) return ES_ERROR_BAD_ARGUMENT;
  /* The identity goes last, so that a power failure leaves no messages for another client to send as its own.
   */
  for (uint32_t sector = storage->sectors; sector-- > 0;) {
    if (!storage->erase(storage->context, sector)) return ES_ERROR_STORAGE;
    if (storage->sync && sector <= 2 && !storage->sync(storage->context)) return ES_ERROR_STORAGE;
  }
  return ES_ERROR_NONE;
}

void es_get_status(const es_client *client, es_status_report *report) {
  *report =
      (es_status_report){client->identity.name, client->identity.gateway,   client->pending, client->state,
                         client->error,         es_keyring_enrolled(client)};
}
