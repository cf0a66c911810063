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
#include <sys/wait.h>
#include <unistd.h>

#include "../shell.h"
#include "check.h"

static es_posix_options options = {.in_memory = true};
static es_posix *client;
static bool alarm_in_setup;
static uint32_t cores_handle; /* of the last subscription */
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

void *__real_lws_create_context(const void *);

void *__wrap_lws_create_context(const void *settings) {
  if (alarm_in_setup) raise(SIGALRM);
  return __real_lws_create_context(settings);
}

es_error __real_es_subscribe(es_client *, uint32_t *, const es_subscription *);

es_error __wrap_es_subscribe(es_client *core, uint32_t *handle, const es_subscription *subscription) {
  es_error error = __real_es_subscribe(core, handle, subscription);
  cores_handle = *handle;
  return error;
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
  signal(SIGALRM, on_alarm);
  raise(SIGALRM);
  alarm_in_setup = true;
  CHECK(es_posix_connect(&client, &options) == ES_ERROR_ABORTED && !client);
  alarm_in_setup = false;
  connect_or_exit();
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

static char handled[16];

static void note(void *context, es_posix *self, const es_delivery *delivery) {
  (void)context, (void)self;
  handled[strlen(handled)] = (char)delivery->payload.data[0];
}

static const es_posix_subscription noting = {.filter = "noted", .handler = note};

static void forked(void) {
  int outages = 0, status = 1;
  options.on_event = count_outages;
  options.context = &outages;
  connect_or_exit();
  uint32_t number;
  CHECK(es_posix_subscribe(client, &number, &noting) == ES_ERROR_NONE);
  if (fork() == 0) {
    es_delivery *reply;
    CHECK(es_posix_status(client).state == ES_STOPPED);
    CHECK(es_posix_enqueue(client, NULL, &hello) == ES_ERROR_CLOSED && strstr(es_posix_problem(), "fork"));
    CHECK(es_posix_publish(client, NULL, &hello, ES_FOREVER) == ES_ERROR_CLOSED);
    CHECK(es_posix_request(client, &reply, &hello, ES_FOREVER) == ES_ERROR_CLOSED);
    CHECK(es_posix_reply(client, NULL, &(es_origin){0}, &hello) == ES_ERROR_CLOSED);
    CHECK(es_posix_flush(client, ES_FOREVER) == ES_ERROR_CLOSED);
    CHECK(es_posix_subscribe(client, NULL, &noting) == ES_ERROR_CLOSED);
    CHECK(es_posix_unsubscribe(client, number, false) == ES_ERROR_CLOSED);
    CHECK(es_posix_run(client, ES_FOREVER) == ES_ERROR_CLOSED);
    es_posix_close(client);
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0);
  CHECK(es_posix_publish(client, NULL, &hello, ES_FOREVER) == ES_ERROR_NONE && outages == 0);
}

static void count_overflow(void *count, const es_event *event) { *(uint64_t *)count += event->overflowed; }

/* It plays the core's part: a letter is a delivery, and a bar an interruption. */
static void backlog(void) {
  uint64_t overflowed = 0;
  options.on_event = count_overflow;
  options.context = &overflowed;
  connect_or_exit();
  CHECK(es_posix_subscribe(client, NULL, &noting) == ES_ERROR_NONE);
  for (const char *step = "abc|de|fg||h"; *step; step++) {
    es_delivery delivery = {.payload = {(const uint8_t *)step, 1}};
    es_event event = {.kind = *step == '|' ? ES_EVENT_LOSS : ES_EVENT_DELIVERY,
                      .interrupted = *step == '|',
                      .subscription = cores_handle,
                      .delivery = &delivery};
    es_shell_on_event(client, &event);
  }
  CHECK(es_posix_run(client, 0) == ES_ERROR_NONE && strcmp(handled, "fgh") == 0 && overflowed == 5);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {{"publish", publish_once},
                   {"impatient", impatient},
                   {"bad-options", bad_options},
                   {"interrupted", interrupted},
                   {"busy-handler", busy_handler},
                   {"rough-link", rough_link},
                   {"forked", forked},
                   {"backlog", backlog}};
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
