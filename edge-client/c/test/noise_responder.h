/* The worker's side of the handshake, from docs/protocol.md, on the toy primitives. */
#ifndef EDGESEAL_NOISE_RESPONDER_H
#define EDGESEAL_NOISE_RESPONDER_H

#include "rig.h"

enum { HELLO_PREFIX_BYTES = 78 };
static const uint8_t BASE_POINT[32] = {9}, ZERO_NONCE[12];

static void hash_two(uint8_t digest[32], const void *one, size_t one_size, const void *other,
                     size_t other_size) {
  uint8_t both[256];
  memcpy(both, one, one_size);
  memcpy(both + one_size, other, other_size);
  toy_crypto.sha256(NULL, digest, both, one_size + other_size);
}

static void hmac(uint8_t mac[32], const uint8_t key[32], const void *text, size_t size) {
  uint8_t inner[64] = {0}, outer[64];
  memcpy(inner, key, 32);
  for (size_t i = 0; i < 64; i++) {
    outer[i] = inner[i] ^ 0x5c;
    inner[i] ^= 0x36;
  }
  hash_two(mac, inner, 64, text, size);
  hash_two(mac, outer, 64, mac, 32);
}

static void hkdf(uint8_t (*blocks)[32], size_t count, const uint8_t salt[32], const void *material,
                 size_t size, const char *info) {
  uint8_t key[32], text[128];
  hmac(key, salt, material, size);
  for (size_t i = 0; i < count; i++) {
    es_writer writer = {.data = text};
    if (i > 0) es_put(&writer, blocks[i - 1], 32);
    es_put(&writer, info, strlen(info));
    es_put_varint(&writer, i + 1);
    hmac(blocks[i], key, text, writer.size);
  }
}

static void mix_hash(es_noise *noise, const void *bytes, size_t size) {
  hash_two(noise->hash, noise->hash, 32, bytes, size);
}

static void mix_key(es_noise *noise, const uint8_t material[32], bool and_hash) {
  uint8_t blocks[3][32];
  hkdf(blocks, and_hash ? 3 : 2, noise->chaining_key, material, 32, "");
  memcpy(noise->chaining_key, blocks[0], 32);
  memcpy(noise->key, blocks[and_hash ? 2 : 1], 32);
  if (and_hash) mix_hash(noise, blocks[1], 32);
}

static void mix_agreement(es_noise *noise, const uint8_t private_key[32], const uint8_t public_key[32]) {
  uint8_t shared[32];
  toy_crypto.x25519(NULL, shared, private_key, public_key);
  mix_key(noise, shared, false);
}

/* `static_key` is the group's, or NULL. */
static bool read_hello(es_noise *noise, const uint8_t *hello, const uint8_t psk[32],
                       const uint8_t *static_key) {
  const char *name =
      static_key ? "Noise_NKpsk0_25519_ChaChaPoly_SHA256" : "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
  const uint8_t *theirs = hello + HELLO_PREFIX_BYTES;
  uint8_t prologue[8 + HELLO_PREFIX_BYTES] = WIRE_prologueLabel, ours[32];
  memcpy(prologue + 8, hello, HELLO_PREFIX_BYTES);
  hash_two(noise->hash, name, strlen(name), "", 0);
  memcpy(noise->chaining_key, noise->hash, 32);
  mix_hash(noise, prologue, sizeof prologue);
  if (static_key) {
    toy_crypto.x25519(NULL, ours, static_key, BASE_POINT);
    mix_hash(noise, ours, 32);
  }
  mix_key(noise, psk, true);
  mix_hash(noise, theirs, 32);
  mix_key(noise, theirs, false);
  if (static_key) mix_agreement(noise, static_key, theirs);
  const bool opened = toy_crypto.open(NULL, ours, noise->key, ZERO_NONCE, noise->hash, theirs + 32, 16);
  mix_hash(noise, theirs + 32, 16);
  return opened;
}

/* Writes 48 bytes more than the payload has, and derives the session's keys and the next secret. */
static void write_welcome(uint8_t *message, uint8_t (*keys)[32], es_noise *noise, const uint8_t *hello,
                          const es_writer *payload) {
  uint8_t ephemeral[32], split[2][32];
  toy_crypto.random(NULL, ephemeral, 32);
  toy_crypto.x25519(NULL, message, ephemeral, BASE_POINT);
  mix_hash(noise, message, 32);
  mix_key(noise, message, false);
  mix_agreement(noise, ephemeral, hello + HELLO_PREFIX_BYTES);
  toy_crypto.seal(NULL, message + 32, noise->key, ZERO_NONCE, noise->hash, payload->data, payload->size);
  mix_hash(noise, message + 32, payload->size + 16);
  hkdf(split, 2, noise->chaining_key, "", 0, "");
  hkdf(keys, ES_LANES + 1, noise->hash, split, sizeof split, WIRE_sessionKeysLabel);
}

#endif
