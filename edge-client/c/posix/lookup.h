/* Resolves a host name on a thread of its own, because getaddrinfo can block for longer than any timeout. */
#ifndef EDGESEAL_POSIX_LOOKUP_H
#define EDGESEAL_POSIX_LOOKUP_H

#include <stdbool.h>
#include <stddef.h>

#define ES_MAX_ADDRESSES 8

typedef struct {
  int error; /* for gai_strerror */
  size_t count;
  char numeric[ES_MAX_ADDRESSES][64];
} es_addresses;

typedef struct es_lookup es_lookup;

/* The thread calls `wake` when it is done, unless the look-up has been freed. Gives NULL if it cannot start.
 */
es_lookup *es_lookup_start(const char *host, void (*wake)(void *context), void *context);
/* Returns false while there is no answer yet. */
bool es_lookup_result(es_lookup *lookup, es_addresses *addresses);
/* Does not wait for the thread. */
void es_lookup_free(es_lookup *lookup);

#endif
