/* What the conformance suite cannot ask of the shell. e2e/sdk/c-client.test.ts runs it against a real system:
 * scenarios NAME CREDENTIAL [GATEWAY [CA_FILE]]. It is linked with --wrap=getaddrinfo, so no name that it
 * makes up reaches a resolver. */
#include <dirent.h>
#include <edgeseal/posix.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                             \
  if (!(condition)) {                                                                \
    fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, es_posix_problem()); \
    exit(1);                                                                         \
  }

static es_posix_options options = {.in_memory = true};
static es_posix *client;
static const es_message hello = {.topic = "hello", .payload = "hello", .payload_size = 5};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_getaddrinfo(const char *, const char *, const struct addrinfo *, struct addrinfo **);

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found) {
  while (strcmp(host, "hanging.invalid") == 0) pause();
  if (strcmp(host, "unknown.invalid") == 0) return EAI_NONAME;
  if (strcmp(host, "two.invalid") == 0) {
    CHECK(__real_getaddrinfo("127.0.0.2", port, hints, found) == 0);
    return __real_getaddrinfo("127.0.0.1", port, hints, &(*found)->ai_next);
  }
  return __real_getaddrinfo(strstr(host, ".invalid") ? "127.0.0.1" : host, port, hints, found);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void connect_or_exit(void) { CHECK(es_posix_connect(&client, &options) == ES_ERROR_NONE); }

/* Prints how it went. */
static void publish_once(void) {
  es_error error = es_posix_connect(&client, &options);
  if (!error) error = es_posix_publish(client, NULL, &hello, ES_FOREVER);
  if (error)
    printf("%s: %s", es_error_name(error), es_posix_problem());
  else
    printf("stored");
}

static void impatient(void) {
  options.timeout_ms = 200;
  publish_once();
}

static void bad_options(void) {
  es_posix_options cases[] = {
      {.access = options.access},
      {.access = options.access, .folder = ""},
      {.access = options.access, .folder = "both", .in_memory = true},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    CHECK(es_posix_connect(&client, &cases[i]) == ES_ERROR_BAD_ARGUMENT && !client);
  const char *urls[] = {"",
                        "https://a.invalid/",
                        "ws://",
                        "ws://:1/",
                        "ws://[::1",
                        "ws://a.invalid/\r\nA:b",
                        "ws://a.invalid:0",
                        "ws://a.invalid:65536",
                        "ws://a.invalid:80x",
                        "ws://me@a.invalid"};
  for (size_t i = 0; i < sizeof urls / sizeof *urls; i++) {
    options.gateway = urls[i];
    CHECK(es_posix_connect(&client, &options) == ES_ERROR_BAD_ARGUMENT && !client);
  }
}

static void on_alarm(int signal) {
  (void)signal;
  es_posix_interrupt(client); /* NOLINT(bugprone-signal-handler): it is made for this */
}

static void interrupted(void) {
  connect_or_exit();
  signal(SIGALRM, on_alarm);
  ualarm(100000, 0);
  CHECK(es_posix_run(client, ES_FOREVER) == ES_ERROR_ABORTED);
  es_posix_interrupt(client);
  CHECK(es_posix_publish(client, NULL, &hello, ES_FOREVER) == ES_ERROR_ABORTED);
  CHECK(es_posix_status(client).pending == 1);
  CHECK(es_posix_flush(client, ES_FOREVER) == ES_ERROR_NONE);
}

static uint32_t chain;

/* Answers "0" with "1", and so on, and leaves at "3", after publishing one that it must not get. */
static void count_up(void *calls, es_posix *self, const es_delivery *delivery) {
  char next = (char)(delivery->payload.data[0] + 1);
  CHECK(delivery->payload.data[0] == '0' + (*(int *)calls)++ && delivery->payload.data[1] == 0);
  CHECK(strcmp((const char *)delivery->topic.data, "chain") == 0);
  CHECK(es_posix_run(self, 0) == ES_ERROR_BAD_ARGUMENT);
  es_message message = {.topic = "chain", .payload = &next, .payload_size = 1};
  CHECK(es_posix_publish(self, NULL, &message, ES_FOREVER) == ES_ERROR_NONE);
  if (next == '4') CHECK(es_posix_unsubscribe(self, chain, false) == ES_ERROR_NONE);
}

static void busy_handler(void) {
  connect_or_exit();
  int calls = 0;
  es_posix_subscription subscription = {.filter = "chain", .handler = count_up, .context = &calls};
  CHECK(es_posix_subscribe(client, &chain, &subscription) == ES_ERROR_NONE);
  es_message first = {.topic = "chain", .payload = "0", .payload_size = 1};
  CHECK(es_posix_enqueue(client, NULL, &first) == ES_ERROR_NONE);
  while (calls < 4) {
    CHECK(es_posix_run(client, 0) == ES_ERROR_NONE);
    usleep(1000);
  }
  CHECK(es_posix_publish(client, NULL, &hello, ES_FOREVER) == ES_ERROR_NONE);
  CHECK(es_posix_run(client, 0) == ES_ERROR_NONE && calls == 4);
  CHECK(es_posix_unsubscribe(client, chain, false) == ES_ERROR_BAD_ARGUMENT);
}

static int count_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  CHECK(folder);
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void count_outages(void *outages, const es_event *event) {
  *(int *)outages += event->kind == ES_EVENT_STATUS && event->state == ES_WAITING;
}

/* For each line of input, the test has cut or stalled the link. */
static void rough_link(void) {
  int outages = 0, descriptors = count_descriptors();
  options.on_event = count_outages;
  options.context = &outages;
  connect_or_exit();
  for (int round = 1; puts("ready") >= 0 && fflush(stdout) == 0 && getchar() != EOF; round++) {
    CHECK(es_posix_publish(client, NULL, &hello, 0) == ES_ERROR_TIMEOUT);
    CHECK(es_posix_flush(client, ES_FOREVER) == ES_ERROR_NONE && outages >= round);
  }
  es_posix_close(client);
  client = NULL;
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL && !sigismember(&blocked, SIGPIPE));
  CHECK(count_descriptors() == descriptors);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {{"publish", publish_once},    {"impatient", impatient},       {"bad-options", bad_options},
                   {"interrupted", interrupted}, {"busy-handler", busy_handler}, {"rough-link", rough_link}};
  options.access = argv[2];
  options.gateway = argc > 3 ? argv[3] : NULL;
  options.ca_file = argc > 4 ? argv[4] : NULL;
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(scenarios[i].name, argv[1]) != 0) continue;
    scenarios[i].run();
    es_posix_close(client);
    return 0;
  }
  return 2;
}
