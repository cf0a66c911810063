/* Reads an invite, a group link or a credential. Nothing else in the core needs this file. */
#include "core.h"

enum { VERSION, GATEWAY, NAME, SUITE, SECRET, GROUP, PUBLIC_KEY, FIELDS, CREDENTIAL_FIELDS = GROUP };
enum { KEY_CHARACTERS = 43, MAX_NESTING = 32 };

/* The fields as they stand in the text, still escaped. */
typedef struct {
  es_bytes values[FIELDS];
  bool json;
} fields;

static void skip(es_bytes *text, size_t size) {
  text->data += size;
  text->size -= size;
}

static bool is_space(uint8_t c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static void skip_spaces(es_bytes *text) {
  while (text->size > 0 && is_space(*text->data)) skip(text, 1);
}

static bool take(es_bytes *text, char expected) {
  skip_spaces(text);
  if (text->size == 0 || *text->data != (uint8_t)expected) return false;
  skip(text, 1);
  return true;
}

/* Takes everything before the first of `stops`. */
static es_bytes take_until(es_bytes *text, const char *stops) {
  es_bytes taken = {text->data, 0};
  while (taken.size < text->size && !(taken.data[taken.size] && strchr(stops, taken.data[taken.size])))
    taken.size++;
  skip(text, taken.size);
  return taken;
}

static bool take_string(es_bytes *text, es_bytes *string) {
  if (!take(text, '"')) return false;
  size_t size = 0;
  while (size < text->size && text->data[size] != '"') size += text->data[size] == '\\' ? 2 : 1;
  if (size >= text->size) return false;
  *string = (es_bytes){text->data, size};
  skip(text, size + 1);
  return true;
}

/* Takes any JSON value. Of an object or an array it checks only that the brackets close. */
static bool take_value(es_bytes *text, es_bytes *value) {
  int depth = 0;
  do {
    skip_spaces(text);
    if (take(text, '{') || take(text, '[')) {
      depth++;
    } else if (depth > 0 && (take(text, '}') || take(text, ']'))) {
      depth--;
      value->size = 0;
    } else if (text->size > 0 && *text->data == '"') {
      if (!take_string(text, value)) return false;
    } else if (depth == 0 || !(take(text, ',') || take(text, ':'))) {
      *value = take_until(text, "{}[],:\" \t\r\n");
      if (value->size == 0) return false;
    }
  } while (depth > 0 && depth <= MAX_NESTING);
  return depth == 0;
}

static bool split_credential(fields *found, es_bytes text) {
  static const char names[CREDENTIAL_FIELDS][8] = {"version", "gateway", "name", "suite", "secret"};
  do {
    es_bytes name, value = {0};
    if (!take_string(&text, &name) || !take(&text, ':') || !take_value(&text, &value)) return false;
    for (size_t i = 0; i < CREDENTIAL_FIELDS; i++) {
      if (name.size == strlen(names[i]) && memcmp(name.data, names[i], name.size) == 0)
        found->values[i] = value;
    }
  } while (take(&text, ','));
  return take(&text, '}') && text.size == 0;
}

static void split_link(fields *found, es_bytes fragment) {
  static const char letters[FIELDS] = {'v', 'g', 'n', 's', 'k', 'j', 'p'};
  do {
    const es_bytes pair = take_until(&fragment, "&");
    const char *letter = pair.size >= 2 && pair.data[1] == '=' ? memchr(letters, pair.data[0], FIELDS) : NULL;
    if (letter && !found->values[letter - letters].data) {
      found->values[letter - letters] = (es_bytes){pair.data + 2, pair.size - 2};
    }
  } while (take(&fragment, '&'));
}

/* Gives 0, which no field may hold, if the digits are not there. */
static unsigned take_hex(es_bytes *text, size_t digits) {
  unsigned number = 0;
  for (; digits > 0; digits--, skip(text, 1)) {
    const uint8_t c = text->size > 0 ? *text->data : 0, letter = c | 0x20;
    if (!(c >= '0' && c <= '9') && !(letter >= 'a' && letter <= 'f')) return 0;
    number = number << 4 | (c <= '9' ? c - '0' : letter - 'a' + 10);
  }
  return number;
}

/* Unescapes a field. Fails unless it fits, and is printable ASCII with no space. */
static bool read_text(char *output, size_t room, const fields *found, size_t field) {
  size_t length = 0;
  for (es_bytes text = found->values[field]; text.size > 0;) {
    unsigned c = *text.data;
    skip(&text, 1);
    if (found->json && c == '\\') {
      c = take(&text, 'u') ? take_hex(&text, 4) : take(&text, '/') ? '/' : 0;
    } else if (!found->json) {
      c = c == '%' ? take_hex(&text, 2) : c == '+' ? ' ' : c;
    }
    if (c <= ' ' || c > '~' || length + 1 == room) return false;
    output[length++] = (char)c;
  }
  output[length] = 0;
  return length > 0;
}

/* All ones if `c` is in the range. A secret's characters must not choose a branch. */
static unsigned within(unsigned c, unsigned low, unsigned high) {
  return 0 - ((low - 1 - c) & (c - high - 1)) / 0x80000000u;
}

static bool read_key(uint8_t key[32], const fields *found, size_t field) {
  char text[KEY_CHARACTERS + 1] = {0};
  bool valid = read_text(text, sizeof text, found, field);
  unsigned bits = 0, count = 0;
  for (size_t i = 0; i < KEY_CHARACTERS; i++) {
    const unsigned c = (uint8_t)text[i];
    /* One more than base64url's digit, or 0. */
    const unsigned digit = (within(c, 'A', 'Z') & (c - 'A' + 1)) | (within(c, 'a', 'z') & (c - 'a' + 27)) |
                           (within(c, '0', '9') & (c - '0' + 53)) | (within(c, '-', '-') & 63) |
                           (within(c, '_', '_') & 64);
    valid &= digit != 0;
    bits = bits << 6 | ((digit - 1) & 63);
    count += 6;
    if (count >= 8) {
      count -= 8;
      *key++ = (uint8_t)(bits >> count);
    }
  }
  es_forget_bytes(text, sizeof text);
  return valid;
}

static bool is_gateway(const char *url) {
  const size_t host_at = memcmp(url, "ws://", 5) == 0 ? 5 : memcmp(url, "wss://", 6) == 0 ? 6 : 0;
  return host_at > 0 && url[host_at] && url[host_at] != '/';
}

/* Gives what is wrong, or NULL. */
static const char *read_access(es_access *access, es_bytes text) {
  if (text.size > ES_MAX_ACCESS_BYTES) return "this is too long to be a link or a credential";
  if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0) skip(&text, 3);
  while (text.size > 0 && is_space(text.data[text.size - 1])) text.size--;
  fields found = {.json = take(&text, '{')};
  if (found.json) {
    if (!split_credential(&found, text))
      return "this credential is not valid JSON; copy the whole file again";
  } else {
    if (text.size > 0) take_until(&text, "#");
    if (!take(&text, '#')) return "this is neither a link, with its # part, nor a credential";
    split_link(&found, text);
  }
  char version[2], suite[32];
  if (!read_text(version, sizeof version, &found, VERSION) || !strchr(found.json ? "1" : "12", version[0])) {
    return "its version is missing, or is one that this program cannot read";
  }
  const bool group = version[0] == '2';
  access->kind = group ? ES_ACCESS_GROUP : found.json ? ES_ACCESS_CREDENTIAL : ES_ACCESS_INVITE;
  if (!read_text(access->gateway, sizeof access->gateway, &found, GATEWAY) || !is_gateway(access->gateway)) {
    return "its gateway is not a ws: or wss: URL of at most 255 ASCII characters";
  }
  if (!read_text(access->name, (group ? WIRE_groupNameBytes : ES_MAX_NAME_BYTES) + 1, &found,
                 group ? GROUP : NAME)) {
    return "its name is missing or damaged";
  }
  if (!read_key(access->secret, &found, SECRET) ||
      (group && !read_key(access->public_key, &found, PUBLIC_KEY))) {
    return "its secret or key is cut short or damaged";
  }
  if (!read_text(suite, sizeof suite, &found, SUITE)) return "its cipher suite is missing or damaged";
  const es_suite *known = es_suite_by_name(suite);
  access->suite = known ? known->id : 0;
  return NULL;
}

es_error es_parse_access(es_access *access, const char **problem, const char *text, size_t size) {
  memset(access, 0, sizeof *access);
  const char *damage = read_access(access, (es_bytes){(const uint8_t *)text, size});
  const es_error error = damage ? ES_ERROR_BAD_ACCESS : access->suite ? ES_ERROR_NONE : ES_ERROR_NO_CIPHER;
  if (error) es_forget_bytes(access, sizeof *access);
  if (error && problem) *problem = damage ? damage : "this build lacks its cipher suite";
  return error;
}
