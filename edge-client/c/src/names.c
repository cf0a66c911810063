/* Names, topics and ids, as text. proto/vectors/topics.json holds every client to the same rules. */
#include "core.h"

static const char HEX[] = "0123456789abcdef";

bool es_is_client_name(const char *name) {
  size_t length = 0;
  for (; name[length]; length++) {
    const char c = name[length];
    const bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    if (!plain && (length == 0 || !strchr("._:-", c))) return false;
  }
  return length > 0 && length <= ES_MAX_NAME_BYTES && strcmp(name, "all") != 0;
}

/* The size of the UTF-8 sequence that begins with a byte over 127, or 0 if it is not valid. */
static size_t sequence_size(const uint8_t *text) {
  const uint8_t lead = text[0];
  if (lead < 0xc2 || lead > 0xf4) return 0;
  /* The second byte's range rules out long forms, surrogates and code points beyond Unicode. */
  const uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (text[1] < low || text[1] > high) return 0;
  const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < size; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
  }
  return size;
}

bool es_is_topic(const char *text, bool wildcards) {
  if (!text || !*text) return false;
  const uint8_t *start = (const uint8_t *)text;
  for (const uint8_t *at = start; *at;) {
    const size_t size = *at < 0x80 ? 1 : sequence_size(at);
    if (size == 0 || *at < 0x20 || *at == 0x7f) return false;
    if (*at == '+' || *at == '#') {
      const bool whole_level = (at == start || at[-1] == '/') && (at[1] == 0 || (at[1] == '/' && *at == '+'));
      if (!wildcards || !whole_level) return false;
    }
    at += size;
  }
  return true;
}

/* Divides by ten, 16 bits at a time: a 32-bit processor's 64-bit division costs 700 bytes of code. */
static uint32_t take_last_digit(uint64_t *number) {
  uint32_t remainder = 0;
  for (int i = 0; i < 4; i++) {
    const uint32_t part = remainder << 16 | (uint32_t)(*number >> 48);
    *number = *number << 16 | part / 10;
    remainder = part % 10;
  }
  return remainder;
}

size_t es_format_id(char text[ES_ID_TEXT_BYTES], const char *name, const es_id *id) {
  size_t length = 0;
  for (; length < ES_MAX_NAME_BYTES && name[length]; length++) text[length] = name[length];
  text[length++] = '/';
  for (size_t i = 0; i < sizeof id->stream; i++) {
    text[length++] = HEX[id->stream[i] >> 4];
    text[length++] = HEX[id->stream[i] & 15];
  }
  text[length++] = '/';
  char digits[20];
  size_t count = 0;
  for (uint64_t rest = id->number; rest > 0 || count == 0;) digits[count++] = HEX[take_last_digit(&rest)];
  while (count > 0) text[length++] = digits[--count];
  text[length] = 0;
  return length;
}

bool es_parse_id(es_id *id, es_bytes topic) {
  enum { DIGITS = 2 * sizeof id->stream };
  size_t number_at = topic.size;
  while (number_at > 0 && topic.data[number_at - 1] != '/') number_at--;
  if (number_at <= DIGITS) return false;
  *id = (es_id){0};
  for (size_t i = 0; i < DIGITS; i++) {
    const char *digit = strchr(HEX, topic.data[number_at - 1 - DIGITS + i]);
    if (!digit || !*digit) return false;
    id->stream[i / 2] = (uint8_t)(id->stream[i / 2] << 4 | (digit - HEX));
  }
  for (size_t i = number_at; i < topic.size; i++) {
    if (topic.data[i] < '0' || topic.data[i] > '9') return false;
    id->number = 10 * id->number + (topic.data[i] - '0');
  }
  return id->number > 0;
}
