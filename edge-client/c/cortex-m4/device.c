/* Firmware whose serial port carries the WebSocket's bytes, a test's commands and the client's events. A
 * packet is a letter, a size (2) and that many bytes; bridge.ts is the other end. */
#include <edgeseal/client.h>
#include <string.h>

#include "board.h"
#include "primitives.h"

enum { SUBSCRIPTIONS = 4, DELIVERY_BYTES = 1024, OUTPUT_BYTES = 1024, SEED_BYTES = 32 };

static uint8_t client_memory[ES_MEMORY_BYTES(SUBSCRIPTIONS, DELIVERY_BYTES)];
static uint8_t client_output[OUTPUT_BYTES];
static es_client *client;

static char packet[DELIVERY_BYTES + 1];
static char filters[SUBSCRIPTIONS][64];
static unsigned filters_used;
/* Counts the sockets, so that news of one that has been dropped is not taken for the next one's. */
static uint8_t socket_count;

/* This board has no wall clock. */
static es_time now(void) { return (es_time){.monotonic_ms = board_uptime_ms()}; }

static void send_packet(char letter, const void *bytes, size_t size) {
  board_write((uint8_t[]){(uint8_t)letter, (uint8_t)size, (uint8_t)(size >> 8)}, 3);
  board_write(bytes, size);
}

/* A report is its name and its fields, each in a packet, and an end. */
static void say_text(const char *text) { send_packet('T', text, strlen(text)); }
static void say_bytes(es_bytes bytes) { send_packet('T', bytes.data, bytes.size); }
static void say_number(uint32_t number) { send_packet('N', &number, sizeof number); }
static void say_end(void) { send_packet('E', "", 0); }

static void say_id(const es_id *id) { send_packet('I', id, sizeof *id); }

static void on_delivery(const es_event *event) {
  const es_delivery *delivery = event->delivery;
  say_text("delivery");
  say_bytes(delivery->topic);
  say_bytes(delivery->payload);
  say_number(delivery->oversized_bytes);
  say_end();
  if (delivery->origin.permit_size > 0) {
    const es_message echo = {.payload = delivery->payload.data, .payload_size = delivery->payload.size};
    es_reply(client, NULL, &delivery->origin, &echo, now());
  }
  es_ack(client, event->subscription, delivery->ack_token);
}

static void on_event(void *context, const es_event *event) {
  static const char *const states[] = {"connecting", "online", "waiting", "stopped"};
  (void)context;
  switch (event->kind) {
    case ES_EVENT_DELIVERY:
      on_delivery(event);
      return;
    case ES_EVENT_STATUS:
      say_text(states[event->state]);
      say_text(es_error_name(event->error));
      break;
    case ES_EVENT_RECEIPT:
      say_text("receipt");
      say_id(&event->id);
      say_number(event->count);
      break;
    case ES_EVENT_REFUSED:
      say_text("refused");
      say_bytes(event->topic);
      say_text(es_error_name(event->error));
      break;
    case ES_EVENT_REPLY:
      say_text("reply");
      say_id(&event->id);
      say_bytes(event->delivery->payload);
      break;
    case ES_EVENT_SUBSCRIBED:
      say_text("subscribed");
      break;
    default:
      return;
  }
  say_end();
}

/* The packet has the seed of all randomness, whether to keep the stream, and a link or nothing. */
static void start(size_t size) {
  static es_access access;
  const size_t link_bytes = size - SEED_BYTES - 1;
  es_error error =
      link_bytes ? es_parse_access(&access, NULL, packet + SEED_BYTES + 1, link_bytes) : ES_ERROR_NONE;
  const es_config config = {.crypto = start_primitives((const uint8_t *)packet),
                            .storage = &board_flash,
                            .access = link_bytes ? &access : NULL,
                            .on_event = on_event,
                            .max_delivery_bytes = DELIVERY_BYTES,
                            .output_bytes = OUTPUT_BYTES,
                            .max_subscriptions = SUBSCRIPTIONS,
                            .keep_stream = packet[SEED_BYTES]};
  if (!error) error = es_start(&client, client_memory, sizeof client_memory, &config, now());
  es_status_report status = {.name = ""};
  if (!error) es_get_status(client, &status);
  say_text("started");
  say_text(es_error_name(error));
  say_text(status.name);
  say_number(status.pending);
  say_end();
}

/* The packet has a topic, a zero byte and a payload. */
static void publish(size_t size, bool request) {
  const size_t payload_at = strlen(packet) + 1;
  const es_message message = {packet, packet + payload_at, size - payload_at, .expects_reply = request};
  es_id id = {0};
  es_error error = es_publish(client, &id, &message, now());
  if (!error) error = es_sync(client);
  say_text("saved");
  say_text(es_error_name(error));
  say_id(&id);
  say_end();
}

static void subscribe(size_t size) {
  if (filters_used == SUBSCRIPTIONS || size >= sizeof *filters) return;
  uint32_t subscription;
  const es_subscription options = {memcpy(filters[filters_used++], packet, size), .durable = true};
  es_subscribe(client, &subscription, &options);
}

static void report_memory(void) {
  say_text("memory");
  say_number(board_stack_bytes(false));
  say_number(board_stack_bytes(true));
  say_number(primitives_heap_bytes());
  say_end();
}

static void on_socket_news(char letter, size_t size) {
  if ((uint8_t)packet[0] != socket_count) return;
  if (letter == 'o') es_socket_opened(client, now());
  if (letter == 'c') es_socket_closed(client, now());
  if (letter == 'd') es_receive(client, (const uint8_t *)packet + 1, size - 1, now());
}

static uint8_t next_byte(void) {
  uint8_t byte;
  while (!board_read(&byte, UINT64_MAX)) continue;
  return byte;
}

static void take_packet(uint64_t until_ms) {
  uint8_t letter;
  if (!board_read(&letter, until_ms)) return;
  size_t size = next_byte();
  size |= (size_t)next_byte() << 8;
  for (size_t i = 0; i < size; i++) packet[i % sizeof packet] = (char)next_byte();
  if (size >= sizeof packet) return;
  packet[size] = 0;
  if (letter == 'b') start(size);
  if (!client) return;
  if (letter == 'p' || letter == 'r') publish(size, letter == 'r');
  if (letter == 's') subscribe(size);
  if (letter == 'm') report_memory();
  if (letter == 'x') es_close(client, now());
  if (letter == 'o' || letter == 'c' || letter == 'd') on_socket_news((char)letter, size);
}

int main(void) {
  send_packet('B', "", 0);
  while (!client) take_packet(UINT64_MAX);
  for (;;) {
    for (size_t size; (size = es_output(client, client_output, now())) > 0;)
      send_packet('D', client_output, size);
    uint32_t wait_ms;
    const es_socket_action action = es_poll(client, &wait_ms, now());
    if (action == ES_SOCKET_CLOSE) send_packet('C', "", 0);
    if (action == ES_SOCKET_OPEN) {
      es_status_report status;
      es_get_status(client, &status);
      socket_count++;
      send_packet('O', status.gateway, strlen(status.gateway));
    }
    take_packet(board_uptime_ms() + wait_ms);
  }
}
