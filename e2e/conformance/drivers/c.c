/* The C client's driver. ../README.md has the contract. */
#include <edgeseal/posix.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FIELDS = 16, MAX_SUBSCRIPTIONS = 16, SLICE_MS = 5 };

typedef struct {
  const char* key;
  char* value;
  size_t size;
} field;

static field fields[MAX_FIELDS];
static size_t field_count;
static es_posix* client;
static struct {
  uint32_t subscription;
  char text[512];
} filters[MAX_SUBSCRIPTIONS];
static size_t subscription_count;

static size_t decode_in_place(char* text) {
  size_t size = 0;
  for (const char* in = text; *in; size++) {
    char byte = *in++;
    if (byte == '%') {
      byte = (char)strtol((char[]){in[0], in[1], 0}, NULL, 16);
      in += 2;
    }
    text[size] = byte;
  }
  text[size] = 0;
  return size;
}

/* Fills `fields`, and gives the line's first word. */
static const char* parse(char* line) {
  const char* word = strtok(line, " \n");
  field_count = 0;
  for (char* key; field_count < MAX_FIELDS && (key = strtok(NULL, " \n"));) {
    char* value = strchr(key, '=');
    *value++ = 0;
    fields[field_count++] = (field){key, value, decode_in_place(value)};
  }
  return word;
}

static field find(const char* key) {
  for (size_t i = 0; i < field_count; i++)
    if (strcmp(fields[i].key, key) == 0) return fields[i];
  return (field){0};
}

static const char* text(const char* key) { return find(key).value; }
static int64_t number(const char* key) { return text(key) ? strtoll(text(key), NULL, 10) : 0; }

static void put_bytes(const char* before, es_bytes bytes) {
  fputs(before, stdout);
  for (const uint8_t* byte = bytes.data; byte < bytes.data + bytes.size; byte++) {
    if (*byte > ' ' && *byte <= '~' && *byte != '%')
      putchar(*byte);
    else
      printf("%%%02X", *byte);
  }
}

static void put_text(const char* before, const char* value) {
  put_bytes(before, (es_bytes){(const uint8_t*)value, strlen(value)});
}

static void put_id(const char* before, const char* sender, const es_id* id) {
  char formatted[ES_ID_TEXT_BYTES];
  es_format_id(formatted, sender, id);
  put_text(before, formatted);
}

static void end_line(void) {
  putchar('\n');
  fflush(stdout);
}

static const char* filter_of(uint32_t subscription) {
  size_t i = 0;
  while (filters[i].subscription != subscription) i++;
  return filters[i].text;
}

static void on_event(void* context, const es_event* event) {
  (void)context;
  static const char* const states[] = {"connecting", "online", "waiting", "stopped"};
  if (event->kind == ES_EVENT_STATUS) {
    printf("status state=%s retry=%" PRIu32, states[event->state], event->retry_in_ms);
  } else if (event->kind == ES_EVENT_REFUSED) {
    put_id("refused id=", es_posix_status(client).name, &event->id);
  } else if (event->kind == ES_EVENT_ENDED) {
    put_text("ended filter=", filter_of(event->subscription));
  } else if (event->kind == ES_EVENT_LOSS) {
    put_text("loss filter=", filter_of(event->subscription));
    printf(" expired=%" PRIu64 " overflowed=%" PRIu64 " interrupted=%d", event->expired, event->overflowed,
           event->interrupted);
  } else {
    return;
  }
  if (event->error) put_text(" code=", es_error_name(event->error));
  end_line();
}

static void on_delivery(void* stall, es_posix* receiver, const es_delivery* delivery) {
  put_bytes("message topic=", delivery->topic);
  put_bytes(" payload=", delivery->payload);
  put_id(" id=", delivery->origin.from, &delivery->origin.id);
  put_text(" from=", delivery->origin.from);
  put_bytes(" type=", delivery->content_type);
  printf(" retained=%d time=%" PRId64, delivery->retained, delivery->time_ms);
  es_bytes headers = delivery->headers, name, value;
  if (es_next_header(&headers, &name, &value)) {
    put_bytes(" header=", name);
    put_bytes(":", value);
  }
  end_line();
  if (stall) {
    /* Waits for the end of input. */
    while (getchar() != EOF) continue;
    _exit(0);
  }
  if (delivery->origin.permit_size == 0) return;
  char answer[256];
  int size = snprintf(answer, sizeof answer, "re:%.250s", (const char*)delivery->payload.data);
  es_posix_reply(receiver, NULL, &delivery->origin,
                 &(es_message){.payload = answer, .payload_size = (size_t)size});
}

static es_message message_of(es_header* header) {
  char* pair = find("header").value;
  if (pair) {
    header->name = strtok(pair, ":");
    header->value = strtok(NULL, "");
  }
  return (es_message){.topic = text("topic"),
                      .payload = text("payload"),
                      .payload_size = find("payload").size,
                      .content_type = text("type"),
                      .headers = header,
                      .header_count = pair != NULL,
                      .time_ms = number("time"),
                      .ttl_ms = (uint64_t)number("ttl"),
                      .retain = number("retain")};
}

/* Begins the answer. Returns true if it is `ok`, so that its fields may follow. */
static bool answer(es_error error) {
  fputs(error ? "error" : "ok", stdout);
  if (!error) return true;
  put_text(" code=", es_error_name(error));
  put_text(" message=", es_posix_problem());
  return false;
}

static void connect_client(void) {
  es_posix_options options = {.access = text("access"),
                              .folder = text("folder"),
                              .name = text("name"),
                              .outbox_bytes = (uint64_t)number("outbox"),
                              .on_event = on_event};
  if (answer(es_posix_connect(&client, &options))) put_text(" name=", es_posix_status(client).name);
}

static void subscribe(void) {
  es_posix_subscription options = {.filter = text("filter"),
                                   .handler = on_delivery,
                                   .context = number("stall") ? client : NULL,
                                   .durable = number("durable")};
  snprintf(filters[subscription_count].text, sizeof filters->text, "%s", options.filter);
  answer(es_posix_subscribe(client, &filters[subscription_count++].subscription, &options));
}

static void unsubscribe(void) {
  size_t i = subscription_count - 1;
  while (strcmp(filters[i].text, text("filter")) != 0) i--;
  answer(es_posix_unsubscribe(client, filters[i].subscription, false));
}

static void send_message(const char* word) {
  es_header header;
  es_message message = message_of(&header);
  es_id id;
  es_delivery* reply = NULL;
  if (strcmp(word, "publish") == 0) {
    if (answer(es_posix_publish(client, &id, &message, ES_FOREVER)))
      put_id(" id=", es_posix_status(client).name, &id);
  } else if (strcmp(word, "enqueue") == 0) {
    if (answer(es_posix_enqueue(client, &id, &message)))
      put_id(" saved=1 id=", es_posix_status(client).name, &id);
  } else if (answer(es_posix_request(client, &reply, &message, (uint32_t)number("timeout")))) {
    put_text(" from=", reply->origin.from);
    put_bytes(" payload=", reply->payload);
  }
  free(reply);
}

/* The suite sends one command at a time, so stdin's buffer is empty here. */
static void run_until_input(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  while (client && poll(&input, 1, 0) == 0 && es_posix_run(client, SLICE_MS) == ES_ERROR_NONE) continue;
}

int main(void) {
  signal(SIGXFSZ, SIG_IGN);
  char* line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; run_until_input()) {
    const char* word = parse(line);
    if (strcmp(word, "close") == 0) break;
    if (strcmp(word, "connect") == 0)
      connect_client();
    else if (strcmp(word, "subscribe") == 0)
      subscribe();
    else if (strcmp(word, "unsubscribe") == 0)
      unsubscribe();
    else if (strcmp(word, "flush") == 0)
      answer(es_posix_flush(client, ES_FOREVER));
    else if (strcmp(word, "pending") == 0)
      printf("ok count=%" PRIu32, es_posix_status(client).pending);
    else
      send_message(word);
    end_line();
  }
  es_posix_close(client);
  free(line);
  puts("ok");
  return 0;
}
