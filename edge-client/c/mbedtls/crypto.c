#include <edgeseal/mbedtls.h>
#include <mbedtls/chachapoly.h>
#include <mbedtls/ecp.h>
#include <mbedtls/sha256.h>
#include <mbedtls/version.h>

#if MBEDTLS_VERSION_MAJOR < 3
#define mbedtls_sha256 mbedtls_sha256_ret
#endif

enum { KEY_BYTES = 32, AD_BYTES = 32, TAG_BYTES = 16 };

static bool draw(void *context, uint8_t *output, size_t size) {
  const es_mbedtls_random *random = context;
  return random->generate(random->context, output, size) == 0;
}

static bool sha256(void *context, uint8_t digest[32], const uint8_t *input, size_t size) {
  (void)context;
  return mbedtls_sha256(input, size, digest, 0) == 0;
}

static bool x25519(void *context, uint8_t output[32], const uint8_t scalar[32], const uint8_t point[32]) {
  const es_mbedtls_random *random = context;
  mbedtls_ecp_group curve;
  mbedtls_ecp_point given, product;
  mbedtls_mpi factor;
  mbedtls_ecp_group_init(&curve);
  mbedtls_ecp_point_init(&given);
  mbedtls_ecp_point_init(&product);
  mbedtls_mpi_init(&factor);
  size_t written;
  const bool done =
      mbedtls_ecp_group_load(&curve, MBEDTLS_ECP_DP_CURVE25519) == 0 &&
      mbedtls_ecp_point_read_binary(&curve, &given, point, KEY_BYTES) == 0 &&
      mbedtls_mpi_read_binary_le(&factor, scalar, KEY_BYTES) == 0 &&
      mbedtls_ecp_mul(&curve, &product, &factor, &given, random->generate, random->context) == 0 &&
      mbedtls_ecp_point_write_binary(&curve, &product, MBEDTLS_ECP_PF_UNCOMPRESSED, &written, output,
                                     KEY_BYTES) == 0;
  mbedtls_mpi_free(&factor);
  mbedtls_ecp_point_free(&product);
  mbedtls_ecp_point_free(&given);
  mbedtls_ecp_group_free(&curve);
  return done;
}

static bool seal(void *context, uint8_t *sealed, const uint8_t key[32], const uint8_t nonce[12],
                 const uint8_t ad[32], const uint8_t *text, size_t size) {
  (void)context;
  mbedtls_chachapoly_context cipher;
  mbedtls_chachapoly_init(&cipher);
  const bool done = mbedtls_chachapoly_setkey(&cipher, key) == 0 &&
                    mbedtls_chachapoly_encrypt_and_tag(&cipher, size, nonce, ad, AD_BYTES, text, sealed,
                                                       sealed + size) == 0;
  mbedtls_chachapoly_free(&cipher);
  return done;
}

static bool open_sealed(void *context, uint8_t *text, const uint8_t key[32], const uint8_t nonce[12],
                        const uint8_t ad[32], const uint8_t *sealed, size_t size) {
  (void)context;
  size -= TAG_BYTES;
  mbedtls_chachapoly_context cipher;
  mbedtls_chachapoly_init(&cipher);
  const bool done =
      mbedtls_chachapoly_setkey(&cipher, key) == 0 &&
      mbedtls_chachapoly_auth_decrypt(&cipher, size, nonce, ad, AD_BYTES, sealed + size, sealed, text) == 0;
  mbedtls_chachapoly_free(&cipher);
  return done;
}

void es_mbedtls_crypto(es_crypto *crypto, es_mbedtls_random *random) {
  *crypto = (es_crypto){random, draw, sha256, x25519, seal, open_sealed};
}
