/* Which secret to try next, and the stored side of a rotation. */
#include "core.h"

/* The worker accepts no confirmation this long after its welcome. */
#define CANDIDATE_LIFE_MS 300000
enum { NO_KEY = ES_GIVEN_KEY + 1, RANDOM_NAME_CHARACTERS = 10 };

static bool same_id(const uint8_t *one, const uint8_t *other) {
  return memcmp(one, other, WIRE_keyIdBytes) == 0;
}

static bool is_candidate(const es_key *key) { return key->role >= ES_KEY_CANDIDATE; }

static uint64_t time_of(const es_key *key) { return es_load_number(key->worker_time_ms, 8); }

static bool has_lapsed(const es_client *client, const es_key *key) {
  return client->session.worker_time_ms > time_of(key) + CANDIDATE_LIFE_MS;
}

static bool has_admitted_key(const es_client *client) {
  for (unsigned slot = 0; slot < ES_KEY_SLOTS; slot++) {
    if (client->identity.keys[slot].role == ES_KEY_ADMITTED) return true;
  }
  return false;
}

bool es_keyring_enrolled(const es_client *client) {
  return client->given.kind ? same_id(client->given.id, client->identity.origin) : has_admitted_key(client);
}

static void make_name(es_client *client, char *name, const char *group) {
  const size_t length = strlen(group);
  uint8_t random[RANDOM_NAME_CHARACTERS];
  es_random(client, random, sizeof random);
  memcpy(name, group, length + 1);
  name += length;
  *name++ = '-';
  for (size_t i = 0; i < sizeof random; i++) *name++ = "abcdefghijklmnopqrstuvwxyz234567"[random[i] % 32];
  *name = 0;
}

/* Returns whether that changed the text. */
static bool set_text(char *text, size_t room, const char *wanted) {
  if (strcmp(text, wanted) == 0) return false;
  memset(text, 0, room);
  memcpy(text, wanted, strlen(wanted) + 1);
  return true;
}

static es_error check_access(const es_access *access, const char *name) {
  const bool group = access->kind == ES_ACCESS_GROUP;
  if (access->kind < ES_ACCESS_CREDENTIAL || access->kind > ES_ACCESS_GROUP || !access->name[0] ||
      !memchr(access->name, 0, (group ? WIRE_groupNameBytes : ES_MAX_NAME_BYTES) + 1) ||
      !memchr(access->gateway, 0, sizeof access->gateway)) {
    return ES_ERROR_BAD_ACCESS;
  }
  if (group && name && !es_is_client_name(name)) return ES_ERROR_BAD_ARGUMENT;
  return es_suite_by_id(access->suite) ? ES_ERROR_NONE : ES_ERROR_NO_CIPHER;
}

static void give(es_client *client, uint8_t kind, uint8_t suite, const uint8_t secret[32]) {
  client->given.kind = kind;
  client->given.suite = suite;
  memcpy(client->given.secret, secret, 32);
  es_key_id(client, client->given.id, secret);
}

/* Even a candidate may be the only secret that a client has. */
static bool belongs_to_a_client(const es_identity *identity) {
  bool taken = es_load_number(identity->origin, sizeof identity->origin) != 0;
  for (unsigned slot = 0; slot < ES_KEY_SLOTS; slot++) taken |= identity->keys[slot].role != ES_KEY_FREE;
  return taken;
}

static es_error take_access(es_client *client, const es_access *access) {
  es_identity *identity = &client->identity;
  const bool group = access->kind == ES_ACCESS_GROUP;
  char random_name[ES_MAX_NAME_BYTES + 1];
  const char *name = group ? client->config.name : access->name;
  if (!name && identity->name[0]) name = identity->name;
  if (!name) {
    make_name(client, random_name, access->name);
    name = random_name;
  }
  if (identity->name[0] && strcmp(name, identity->name) != 0) {
    if (belongs_to_a_client(identity)) return ES_ERROR_BAD_ACCESS;
    es_forget_bytes(identity, sizeof *identity);
  }
  give(client, access->kind, access->suite, access->secret);
  memcpy(client->given.public_key, access->public_key, 32);
  const bool latest = same_id(client->given.id, identity->origin);
  const bool first = same_id(client->given.id, identity->first_origin);
  const bool spent = has_admitted_key(client) && (group || latest || first);
  /* Firmware may go on giving its first link after the device has been handed a newer invite. */
  const bool outdated = spent && (identity->invite_suite || (first && !latest));
  bool changed = set_text(identity->name, sizeof identity->name, name);
  if (!outdated) changed |= set_text(identity->gateway, sizeof identity->gateway, access->gateway);
  if (spent) {
    es_forget_bytes(&client->given, sizeof client->given);
  } else if (access->kind == ES_ACCESS_INVITE && memcmp(identity->invite_secret, access->secret, 32) != 0) {
    /* A device may be handed its invite only once. */
    identity->invite_suite = access->suite;
    memcpy(identity->invite_secret, access->secret, 32);
    changed = true;
  }
  if (client->crypto_failed) return ES_ERROR_NO_CIPHER;
  return !changed || es_save_identity(client) ? ES_ERROR_NONE : ES_ERROR_STORAGE;
}

es_error es_keyring_start(es_client *client) {
  const es_identity *identity = &client->identity;
  const es_access *access = client->config.access;
  es_error error = access ? check_access(access, client->config.name) : ES_ERROR_NONE;
  if (access && !error) error = take_access(client, access);
  if (error) return error;
  if (!client->given.kind && es_suite_by_id(identity->invite_suite)) {
    give(client, ES_ACCESS_INVITE, identity->invite_suite, identity->invite_secret);
  }
  if (es_keyring_choose(client)) return ES_ERROR_NONE;
  return has_admitted_key(client) ? ES_ERROR_NO_CIPHER : ES_ERROR_NOT_ENROLLED;
}

/* A secret goes before its candidates, since only its refusal proves that one of them has won. Then the
 * newest. */
bool es_keyring_choose(es_client *client) {
  const unsigned failed = client->refused_keys | client->unknown_keys;
  client->key = ES_GIVEN_KEY;
  if (client->given.kind && !(failed >> ES_GIVEN_KEY & 1)) return true;
  client->key = NO_KEY;
  uint64_t best = 0;
  for (uint8_t slot = 0; slot < ES_KEY_SLOTS; slot++) {
    const es_key *key = &client->identity.keys[slot];
    const uint64_t promise = is_candidate(key) ? time_of(key) : UINT64_MAX;
    if (key->role == ES_KEY_FREE || failed >> slot & 1 || promise < best || !es_suite_by_id(key->suite))
      continue;
    best = promise;
    client->key = slot;
  }
  return client->key != NO_KEY;
}

bool es_keyring_new_round(es_client *client) {
  /* Once a group has refused, a candidate that the worker does not know has had its last chance. */
  if (client->given.kind == ES_ACCESS_GROUP && client->refused_keys >> ES_GIVEN_KEY & 1) {
    client->refused_keys |= client->unknown_keys & ~client->proven_keys;
  }
  client->unknown_keys = 0;
  return es_keyring_choose(client);
}

void es_keyring_prove(es_client *client, es_bytes current_key_id) {
  for (unsigned slot = 0; slot < ES_KEY_SLOTS && current_key_id.size == WIRE_keyIdBytes; slot++) {
    uint8_t id[WIRE_keyIdBytes];
    es_key_id(client, id, client->identity.keys[slot].secret);
    if (is_candidate(&client->identity.keys[slot]) && same_id(id, current_key_id.data))
      client->proven_keys |= 1u << slot;
  }
}

const uint8_t *es_keyring_secret(const es_client *client, uint8_t *suite) {
  if (client->key == ES_GIVEN_KEY) {
    *suite = client->given.suite;
    return client->given.secret;
  }
  *suite = client->identity.keys[client->key].suite;
  return client->identity.keys[client->key].secret;
}

void es_keyring_refused(es_client *client, es_error error) {
  client->refusal = (uint8_t)error;
  client->refused_keys |= 1u << client->key;
  /* It comes only after a confirmation, so each new try would store one more candidate, and none works. */
  if (error == ES_ERROR_GROUP_FULL) client->refused_keys = (2u << ES_GIVEN_KEY) - 1;
  if (error != ES_ERROR_REVOKED) return;
  /* The worker knows nothing of candidates that lost, so it would never refuse them itself. They are this
   * key's children and siblings. Others may come of a newer invite. */
  const es_key *keys = client->identity.keys;
  const bool candidate = client->key != ES_GIVEN_KEY && is_candidate(&keys[client->key]);
  uint8_t id[WIRE_keyIdBytes], suite;
  es_key_id(client, id, es_keyring_secret(client, &suite));
  for (unsigned slot = 0; slot < ES_KEY_SLOTS; slot++) {
    if (is_candidate(&keys[slot]) && same_id(keys[slot].parent, candidate ? keys[client->key].parent : id)) {
      client->refused_keys |= 1u << slot;
    }
  }
}

/* A free slot, or else that of a candidate which can no longer win. */
static unsigned slot_for_candidate(const es_client *client) {
  unsigned chosen = NO_KEY;
  for (unsigned slot = 0; slot < ES_KEY_SLOTS; slot++) {
    const es_key *key = &client->identity.keys[slot];
    if (key->role == ES_KEY_FREE) return slot;
    if (is_candidate(key) && has_lapsed(client, key)) chosen = slot;
  }
  return chosen;
}

/* The worker has welcomed the key in use. With `next_secret` this is step 1 of a rotation, and that candidate
 * is the key in use from then on. */
es_error es_keyring_welcomed(es_client *client, const uint8_t *next_secret) {
  es_key *keys = client->identity.keys;
  if (client->key != ES_GIVEN_KEY && is_candidate(&keys[client->key])) es_keyring_admitted(client);
  if (!next_secret) return ES_ERROR_NONE;

  es_key candidate = {.role = client->key == ES_GIVEN_KEY ? ES_KEY_CANDIDATE_OF_GIVEN : ES_KEY_CANDIDATE};
  es_key_id(client, candidate.parent, es_keyring_secret(client, &candidate.suite));
  es_store_number(candidate.worker_time_ms, 8, client->session.worker_time_ms);
  for (es_key *key = keys; key < keys + ES_KEY_SLOTS; key++) {
    if (is_candidate(key) && same_id(key->parent, candidate.parent) && has_lapsed(client, key)) {
      es_forget_bytes(key, sizeof *key);
    }
  }
  const unsigned slot = slot_for_candidate(client);
  /* Any of the stored ones may yet win. They lapse in minutes. */
  if (slot == NO_KEY) return ES_ERROR_BUSY;
  keys[slot] = candidate;
  memcpy(keys[slot].secret, next_secret, 32);
  client->key = (uint8_t)slot;
  client->refused_keys &= ~(1u << slot);
  client->unknown_keys &= ~(1u << slot);
  return es_save_identity(client) ? ES_ERROR_NONE : ES_ERROR_STORAGE;
}

/* The key in use is the client's secret. Every other goes, but for candidates that may yet replace it. */
void es_keyring_admitted(es_client *client) {
  es_identity *identity = &client->identity;
  es_key *winner = client->key == ES_GIVEN_KEY ? NULL : &identity->keys[client->key];
  const bool promoted = winner && is_candidate(winner);
  bool changed = promoted || identity->invite_suite;
  for (es_key *key = identity->keys; key < identity->keys + ES_KEY_SLOTS; key++) {
    const bool may_win =
        is_candidate(key) && !has_lapsed(client, key) && !(promoted && same_id(key->parent, winner->parent));
    if (key == winner || key->role == ES_KEY_FREE || may_win) continue;
    es_forget_bytes(key, sizeof *key);
    changed = true;
  }
  if (winner) {
    if (winner->role == ES_KEY_CANDIDATE_OF_GIVEN) memcpy(identity->origin, winner->parent, WIRE_keyIdBytes);
    winner->role = ES_KEY_ADMITTED;
    es_forget_bytes(&client->given, sizeof client->given);
  } else {
    changed |= !same_id(identity->origin, client->given.id);
    memcpy(identity->origin, client->given.id, WIRE_keyIdBytes);
  }
  if (es_load_number(identity->first_origin, WIRE_keyIdBytes) == 0) {
    memcpy(identity->first_origin, identity->origin, WIRE_keyIdBytes);
  }
  identity->invite_suite = 0;
  es_forget_bytes(identity->invite_secret, sizeof identity->invite_secret);
  client->refused_keys = client->unknown_keys = client->proven_keys = 0;
  client->refusal = ES_ERROR_NONE;
  if (changed) es_save_identity(client);
}
