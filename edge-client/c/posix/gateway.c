#include "gateway.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "problem.h"

/* lws_parse_uri would let a bad port or an unclosed bracket pass. */
static bool split_authority(es_gateway *gateway) {
  bool bracketed = gateway->authority[0] == '[';
  const char *host = gateway->authority + bracketed;
  size_t host_size = strcspn(host, bracketed ? "]" : ":@");
  if (host_size == 0 || (bracketed && host[host_size] != ']')) return false;
  memcpy(gateway->host, host, host_size);
  const char *rest = host + host_size + bracketed;
  if (!*rest) return true;
  char *end;
  long port = strtol(rest + 1, &end, 10);
  gateway->port = (int)port;
  return *rest == ':' && !*end && port > 0 && port <= UINT16_MAX;
}

static bool parse(es_gateway *gateway, const char *url) {
  size_t size = strlen(url);
  if (size > ES_MAX_GATEWAY_BYTES || (strncmp(url, "ws://", 5) != 0 && strncmp(url, "wss://", 6) != 0))
    return false;
  /* Its parts go into the HTTP request as they are. */
  for (size_t i = 0; i < size; i++)
    if (url[i] < '!' || url[i] > '~') return false;
  memcpy(gateway->url, url, size + 1);

  const char *authority = strchr(url, '/') + 2;
  int authority_size = (int)strcspn(authority, "/?#");
  const char *path = authority + authority_size;
  snprintf(gateway->authority, sizeof gateway->authority, "%.*s", authority_size, authority);
  snprintf(gateway->path, sizeof gateway->path, "%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"),
           path);

  gateway->port = url[2] == 's' ? 443 : 80;
  return split_authority(gateway);
}

static int keep_verdict(int valid, X509_STORE_CTX *chain) {
  (void)chain;
  return valid;
}

/* OpenSSL alone decides: libwebsockets would take an IPv6 address for a name that ends at its first colon. */
static int check_certificate(X509_STORE_CTX *chain, void *context) {
  X509_STORE_CTX_set_verify_cb(chain, keep_verdict);
  int valid = X509_verify_cert(chain) == 1;
  ((es_gateway *)context)->certificate_error = X509_STORE_CTX_get_error(chain);
  return valid;
}

static es_error prepare_tls(es_gateway *gateway, const char *ca_file) {
  SSL_CTX *tls = gateway->tls = SSL_CTX_new(TLS_client_method());
  if (!tls) return es_fail(ES_ERROR_NO_CIPHER, "OpenSSL cannot set up TLS");
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
  SSL_CTX_set_cert_verify_callback(tls, check_certificate, gateway);
  X509_VERIFY_PARAM *rules = SSL_CTX_get0_param(tls);
  X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (!X509_VERIFY_PARAM_set1_ip_asc(rules, gateway->host) &&
      !X509_VERIFY_PARAM_set1_host(rules, gateway->host, 0))
    return es_fail(ES_ERROR_BAD_ARGUMENT, "no certificate can name the host of %s", gateway->url);
  if (!ca_file) {
    SSL_CTX_set_default_verify_paths(tls);
    return ES_ERROR_NONE;
  }
  if (SSL_CTX_load_verify_locations(tls, ca_file, NULL) == 1) return ES_ERROR_NONE;
  return es_fail(ES_ERROR_BAD_ARGUMENT, "ca_file %s cannot be read, or holds no certificate in PEM", ca_file);
}

es_error es_gateway_init(es_gateway *gateway, const char *url, const char *ca_file) {
  *gateway = (es_gateway){0};
  if (!parse(gateway, url))
    return es_fail(ES_ERROR_BAD_ARGUMENT,
                   "the gateway must be a ws: or wss: URL of at most %d ASCII characters",
                   ES_MAX_GATEWAY_BYTES);
  if (url[2] != 's') return ES_ERROR_NONE;
  es_error error = prepare_tls(gateway, ca_file);
  ERR_clear_error();
  return error;
}

void es_gateway_clear(es_gateway *gateway) { SSL_CTX_free(gateway->tls); }
