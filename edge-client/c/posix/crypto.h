#ifndef EDGESEAL_POSIX_CRYPTO_H
#define EDGESEAL_POSIX_CRYPTO_H

#include <edgeseal/port.h>

/* The handshake's primitives from OpenSSL, which TLS needs anyway. */
extern const es_crypto es_openssl_crypto;

#endif
