/* The handshake's primitives from Mbed TLS 2.28 or 3.x, which needs MBEDTLS_SHA256_C, MBEDTLS_CHACHAPOLY_C
 * and MBEDTLS_ECP_C with MBEDTLS_ECP_DP_CURVE25519_ENABLED. Its X25519 allocates, through mbedtls_calloc. */
#ifndef EDGESEAL_MBEDTLS_H
#define EDGESEAL_MBEDTLS_H

#include <edgeseal/port.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A generator in Mbed TLS's form, such as mbedtls_ctr_drbg_random with its context. It returns 0 on success.
 */
typedef struct {
  int (*generate)(void *context, unsigned char *output, size_t size);
  void *context;
} es_mbedtls_random;

/* `random` must outlive `crypto`. */
void es_mbedtls_crypto(es_crypto *crypto, es_mbedtls_random *random);

#ifdef __cplusplus
}
#endif

#endif
