#include "lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Whichever of the thread and the caller is finished with it last frees it. */
struct es_lookup {
  void (*wake)(void *context);
  void *context;
  bool answered;
  bool abandoned;
  es_addresses addresses;
  char host[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void resolve(es_addresses *addresses, const char *host) {
  struct addrinfo *found = NULL;
  addresses->error = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
  if (addresses->error) return;
  for (struct addrinfo *each = found; each && addresses->count < ES_MAX_ADDRESSES; each = each->ai_next) {
    char *text = addresses->numeric[addresses->count];
    addresses->error = getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof *addresses->numeric, NULL, 0,
                                   NI_NUMERICHOST);
    if (!addresses->error) addresses->count++;
  }
  freeaddrinfo(found);
}

static void *run(void *argument) {
  es_lookup *lookup = argument;
  resolve(&lookup->addresses, lookup->host);
  pthread_mutex_lock(&lock);
  lookup->answered = true;
  if (lookup->abandoned)
    free(lookup);
  else
    lookup->wake(lookup->context);
  pthread_mutex_unlock(&lock);
  return NULL;
}

es_lookup *es_lookup_start(const char *host, void (*wake)(void *context), void *context) {
  size_t host_size = strlen(host) + 1;
  es_lookup *lookup = calloc(1, sizeof *lookup + host_size);
  if (!lookup) return NULL;
  lookup->wake = wake;
  lookup->context = context;
  memcpy(lookup->host, host, host_size);

  /* The thread inherits this mask, and so takes none of the program's signals. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  int error = pthread_create(&thread, NULL, run, lookup);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) {
    free(lookup);
    return NULL;
  }
  pthread_detach(thread);
  return lookup;
}

bool es_lookup_result(es_lookup *lookup, es_addresses *addresses) {
  pthread_mutex_lock(&lock);
  bool answered = lookup->answered;
  pthread_mutex_unlock(&lock);
  if (answered) *addresses = lookup->addresses;
  return answered;
}

void es_lookup_free(es_lookup *lookup) {
  if (!lookup) return;
  pthread_mutex_lock(&lock);
  lookup->abandoned = true;
  if (lookup->answered) free(lookup);
  pthread_mutex_unlock(&lock);
}
