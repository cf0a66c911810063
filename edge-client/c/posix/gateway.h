/* Where the gateway is, and how its certificate is checked. */
#ifndef EDGESEAL_POSIX_GATEWAY_H
#define EDGESEAL_POSIX_GATEWAY_H

#include <edgeseal/client.h>
#include <openssl/ssl.h>

typedef struct {
  char url[ES_MAX_GATEWAY_BYTES + 1];
  char authority[ES_MAX_GATEWAY_BYTES + 1]; /* host and port, as the URL has them */
  char host[ES_MAX_GATEWAY_BYTES + 1];
  char path[ES_MAX_GATEWAY_BYTES + 1];
  int port;
  SSL_CTX *tls;          /* NULL for ws: */
  int certificate_error; /* of the last check, as an X509_V_ value */
} es_gateway;

/* `gateway` must not move afterwards. Call es_gateway_clear even if this fails. */
es_error es_gateway_init(es_gateway *gateway, const char *url, const char *ca_file);
void es_gateway_clear(es_gateway *gateway);

#endif
