#include "crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

enum { KEY_BYTES = 32, AD_BYTES = 32, TAG_BYTES = 16 };

/* An error that is left in OpenSSL's queue would be taken for the next TLS call's. */
static bool finish(bool done) {
  if (!done) ERR_clear_error();
  return done;
}

static bool fill_random(void *context, uint8_t *output, size_t size) {
  (void)context;
  return finish(RAND_bytes(output, (int)size) == 1);
}

static bool sha256(void *context, uint8_t digest[32], const uint8_t *input, size_t size) {
  (void)context;
  return finish(EVP_Digest(input, size, digest, NULL, EVP_sha256(), NULL) == 1);
}

static bool x25519(void *context, uint8_t output[32], const uint8_t scalar[32], const uint8_t point[32]) {
  (void)context;
  EVP_PKEY *own = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, scalar, KEY_BYTES);
  EVP_PKEY *peer = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, point, KEY_BYTES);
  EVP_PKEY_CTX *exchange = own && peer ? EVP_PKEY_CTX_new(own, NULL) : NULL;
  size_t size = KEY_BYTES;
  bool done = exchange && EVP_PKEY_derive_init(exchange) == 1 &&
              EVP_PKEY_derive_set_peer(exchange, peer) == 1 && EVP_PKEY_derive(exchange, output, &size) == 1;
  EVP_PKEY_CTX_free(exchange);
  EVP_PKEY_free(peer);
  EVP_PKEY_free(own);
  return finish(done);
}

/* Writes `tag` when sealing, and checks it when opening. */
static bool chacha_poly(bool sealing, uint8_t *output, uint8_t *tag, const uint8_t *key, const uint8_t *nonce,
                        const uint8_t *ad, const uint8_t *input, size_t size) {
  EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
  int written = 0;
  bool done = cipher && EVP_CipherInit_ex(cipher, EVP_chacha20_poly1305(), NULL, key, nonce, sealing) == 1 &&
              (sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, tag) == 1) &&
              EVP_CipherUpdate(cipher, NULL, &written, ad, AD_BYTES) == 1 &&
              (size == 0 || EVP_CipherUpdate(cipher, output, &written, input, (int)size) == 1) &&
              EVP_CipherFinal_ex(cipher, output, &written) == 1 &&
              (!sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag) == 1);
  EVP_CIPHER_CTX_free(cipher);
  return finish(done);
}

static bool seal(void *context, uint8_t *sealed, const uint8_t key[32], const uint8_t nonce[12],
                 const uint8_t ad[32], const uint8_t *text, size_t size) {
  (void)context;
  return chacha_poly(true, sealed, sealed + size, key, nonce, ad, text, size);
}

static bool open_sealed(void *context, uint8_t *text, const uint8_t key[32], const uint8_t nonce[12],
                        const uint8_t ad[32], const uint8_t *sealed, size_t size) {
  (void)context;
  size -= TAG_BYTES;
  return chacha_poly(false, text, (uint8_t *)sealed + size, key, nonce, ad, sealed, size);
}

const es_crypto es_openssl_crypto = {
    .random = fill_random, .sha256 = sha256, .x25519 = x25519, .seal = seal, .open = open_sealed};
