/* The hello and the welcome: the initiator of Noise's NNpsk0 and NKpsk0. Sections refer to revision 34 of the
 * Noise specification. */
#include "core.h"

enum { HASH_BYTES = 32, BLOCK_BYTES = 64, TAG_BYTES = 16, SESSION_BYTES = 4 };
enum { SESSION_AT = 2, KEY_ID_AT = 6, NAME_AT = 14, NOISE_AT = NAME_AT + WIRE_nameBytes };
/* A Welcome has at most 52 bytes today. The rest is for fields to come. */
enum { MAX_WELCOME_BYTES = 112, MAX_HASHED_BYTES = MAX_WELCOME_BYTES + TAG_BYTES };
_Static_assert(NOISE_AT + 32 + TAG_BYTES == WIRE_helloBytes, "the hello's fields must fill it");

/* Each handshake key of these patterns is used once. */
static const uint8_t FIRST_NONCE[12];

/* Hashes at most BLOCK_BYTES and then at most MAX_HASHED_BYTES. `digest` may be one of them. */
static void hash_pair(es_client *client, uint8_t digest[HASH_BYTES], const uint8_t *first, size_t first_size,
                      const void *second, size_t second_size) {
  const es_crypto *crypto = client->config.crypto;
  uint8_t joined[BLOCK_BYTES + MAX_HASHED_BYTES];
  memcpy(joined, first, first_size);
  memcpy(joined + first_size, second, second_size);
  if (!crypto->sha256(crypto->context, digest, joined, first_size + second_size)) {
    memset(digest, 0, HASH_BYTES);
    client->crypto_failed = true;
  }
  es_forget_bytes(joined, first_size + second_size);
}

static void hmac(es_client *client, uint8_t mac[HASH_BYTES], const uint8_t key[HASH_BYTES], const void *text,
                 size_t size) {
  uint8_t pad[BLOCK_BYTES];
  for (size_t i = 0; i < BLOCK_BYTES; i++) pad[i] = (i < HASH_BYTES ? key[i] : 0) ^ 0x36;
  hash_pair(client, mac, pad, BLOCK_BYTES, text, size);
  for (size_t i = 0; i < BLOCK_BYTES; i++) pad[i] ^= 0x36 ^ 0x5c;
  hash_pair(client, mac, pad, BLOCK_BYTES, mac, HASH_BYTES);
  es_forget_bytes(pad, sizeof pad);
}

/* RFC 5869. With an empty `info` it is section 4.3's HKDF. The outputs may overlap the inputs. */
static void hkdf(es_client *client, uint8_t *const outputs[], size_t count, const uint8_t salt[HASH_BYTES],
                 const uint8_t *material, size_t size, const char *info) {
  uint8_t key[HASH_BYTES], text[HASH_BYTES + sizeof WIRE_sessionKeysLabel];
  hmac(client, key, salt, material, size);
  for (size_t i = 0; i < count; i++) {
    es_writer writer = {.data = text};
    if (i > 0) es_put(&writer, outputs[i - 1], HASH_BYTES);
    es_put(&writer, info, strlen(info));
    es_put_varint(&writer, i + 1);
    hmac(client, outputs[i], key, text, writer.size);
  }
  es_forget_bytes(key, sizeof key);
  es_forget_bytes(text, sizeof text);
}

static void mix_hash(es_client *client, es_noise *noise, const uint8_t *bytes, size_t size) {
  hash_pair(client, noise->hash, noise->hash, HASH_BYTES, bytes, size);
}

static void mix_key(es_client *client, es_noise *noise, const uint8_t material[32]) {
  hkdf(client, (uint8_t *[]){noise->chaining_key, noise->key}, 2, noise->chaining_key, material, 32, "");
}

static void mix_psk(es_client *client, es_noise *noise, const uint8_t psk[32]) {
  uint8_t hashed[HASH_BYTES];
  hkdf(client, (uint8_t *[]){noise->chaining_key, hashed, noise->key}, 3, noise->chaining_key, psk, 32, "");
  mix_hash(client, noise, hashed, sizeof hashed);
  es_forget_bytes(hashed, sizeof hashed);
}

/* Section 9.2: with a PSK, an ephemeral key goes into the chaining key too. */
static void mix_ephemeral(es_client *client, es_noise *noise, const uint8_t public_key[32]) {
  mix_hash(client, noise, public_key, 32);
  mix_key(client, noise, public_key);
}

/* Fails for a point of low order, which would give a result that everyone knows. */
static bool mix_agreement(es_client *client, es_noise *noise, const uint8_t public_key[32]) {
  const es_crypto *crypto = client->config.crypto;
  uint8_t shared[32] = {0}, any = 0;
  const bool agreed = crypto->x25519(crypto->context, shared, client->session.ephemeral, public_key);
  for (size_t i = 0; i < sizeof shared; i++) any |= shared[i];
  mix_key(client, noise, shared);
  es_forget_bytes(shared, sizeof shared);
  return agreed && any != 0;
}

void es_key_id(es_client *client, uint8_t id[WIRE_keyIdBytes], const uint8_t secret[32]) {
  uint8_t mac[HASH_BYTES];
  hmac(client, mac, secret, WIRE_keyIdLabel, sizeof WIRE_keyIdLabel - 1);
  memcpy(id, mac, WIRE_keyIdBytes);
}

static void begin_noise(es_client *client, es_noise *noise, bool group, const uint8_t *hello) {
  static const char suffix[] = "psk0_25519_ChaChaPoly_SHA256", label[] = WIRE_prologueLabel;
  hash_pair(client, noise->hash, (const uint8_t *)(group ? "Noise_NK" : "Noise_NN"), 8, suffix,
            sizeof suffix - 1);
  memcpy(noise->chaining_key, noise->hash, HASH_BYTES);
  uint8_t start[HASH_BYTES + sizeof label];
  memcpy(start, noise->hash, HASH_BYTES);
  memcpy(start + HASH_BYTES, label, sizeof label);
  hash_pair(client, noise->hash, start, sizeof start - 1, hello, NOISE_AT);
  if (group) mix_hash(client, noise, client->given.public_key, 32);
}

/* -> psk, e       or, for a group,      -> psk, e, es */
void es_write_hello(es_client *client, uint8_t body[WIRE_helloBytes]) {
  static const uint8_t base_point[32] = {9};
  const es_crypto *crypto = client->config.crypto;
  es_session *session = &client->session;
  es_noise *noise = &session->noise;
  const bool group = client->key == ES_GIVEN_KEY && client->given.kind == ES_ACCESS_GROUP;
  memset(body, 0, WIRE_helloBytes);
  body[0] = WIRE_protocolVersion;
  const uint8_t *secret = es_keyring_secret(client, &body[1]);
  session->suite = es_suite_by_id(body[1]);
  session->id = (uint32_t)es_random_number(client, SESSION_BYTES);
  es_store_number(body + SESSION_AT, SESSION_BYTES, session->id);
  es_key_id(client, body + KEY_ID_AT, secret);
  memcpy(body + NAME_AT, client->identity.name, WIRE_nameBytes);

  es_random(client, session->ephemeral, 32);
  session->ephemeral[0] &= 248;
  session->ephemeral[31] = (session->ephemeral[31] & 127) | 64;
  uint8_t *public_key = body + NOISE_AT, *tag = public_key + 32;
  bool done = session->suite && crypto->x25519(crypto->context, public_key, session->ephemeral, base_point);
  begin_noise(client, noise, group, body);
  mix_psk(client, noise, secret);
  mix_ephemeral(client, noise, public_key);
  if (group) done &= mix_agreement(client, noise, client->given.public_key);
  done &= crypto->seal(crypto->context, tag, noise->key, FIRST_NONCE, noise->hash, body, 0);
  mix_hash(client, noise, tag, TAG_BYTES);
  client->crypto_failed |= !done;
}

static void derive_keys(es_client *client, const es_noise *noise, uint8_t next_secret[32]) {
  uint8_t split[2 * 32], (*keys)[32] = client->session.keys;
  hkdf(client, (uint8_t *[]){split, split + 32}, 2, noise->chaining_key, noise->hash, 0, "");
  hkdf(client, (uint8_t *[]){keys[0], keys[1], keys[2], keys[3], next_secret}, ES_LANES + 1, noise->hash,
       split, sizeof split, WIRE_sessionKeysLabel);
  es_forget_bytes(split, sizeof split);
}

/* <- e, ee. It works on a copy, so that a forged answer leaves the handshake as it was. */
static bool finish_noise(es_client *client, uint8_t *payload, uint8_t next_secret[32], es_bytes message) {
  const es_crypto *crypto = client->config.crypto;
  const es_bytes sealed = {message.data + 32, message.size - 32};
  es_noise noise = client->session.noise;
  mix_ephemeral(client, &noise, message.data);
  const bool opened =
      mix_agreement(client, &noise, message.data) &&
      crypto->open(crypto->context, payload, noise.key, FIRST_NONCE, noise.hash, sealed.data, sealed.size);
  if (opened) {
    mix_hash(client, &noise, sealed.data, sealed.size);
    derive_keys(client, &noise, next_secret);
  }
  es_forget_bytes(&noise, sizeof noise);
  return opened && !client->crypto_failed;
}

void es_read_welcome(es_client *client, es_bytes body) {
  enum { OVERHEAD_BYTES = SESSION_BYTES + 32 + TAG_BYTES };
  es_session *session = &client->session;
  if (client->phase != ES_PHASE_AWAITING_WELCOME || body.size < OVERHEAD_BYTES ||
      body.size > OVERHEAD_BYTES + MAX_WELCOME_BYTES ||
      es_load_number(body.data, SESSION_BYTES) != session->id) {
    return;
  }
  uint8_t payload[MAX_WELCOME_BYTES], next_secret[32];
  if (!finish_noise(client, payload, next_secret,
                    (es_bytes){body.data + SESSION_BYTES, body.size - SESSION_BYTES})) {
    return;
  }
  const es_bytes welcome = {payload, body.size - OVERHEAD_BYTES};
  const uint64_t refusal = es_number_field(welcome, Welcome_refusal);
  session->worker_time_ms = es_number_field(welcome, Welcome_worker_time_ms);
  if (session->worker_time_ms) es_clock_sync(client, session->worker_time_ms);
  if (refusal) {
    es_keyring_prove(client, es_bytes_field(welcome, Welcome_current_key_id));
    es_link_worker_closed(client, refusal);
  } else {
    session->rotating = es_number_field(welcome, Welcome_rotate) != 0;
    client->phase = ES_PHASE_CONFIRM_DUE;
    const es_error error = es_keyring_welcomed(client, session->rotating ? next_secret : NULL);
    if (!es_link_check(client) && error) es_link_fail(client, error);
  }
  es_forget_bytes(next_secret, sizeof next_secret);
}
