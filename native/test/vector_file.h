/* Reads one line of a vector file, in which no value holds a quote. */
#ifndef EDGESEAL_VECTOR_FILE_H
#define EDGESEAL_VECTOR_FILE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

enum { LONGEST_LINE = 1 << 16, LONGEST_NAME = 63 };

/* The start of a string field, or NULL. */
static inline const char *find_field(const char *line, const char *name) {
  char quoted[LONGEST_NAME + 4];
  snprintf(quoted, sizeof quoted, "\"%s\":", name);
  const char *at = strstr(line, quoted);
  return at == NULL ? NULL : strchr(at + strlen(quoted), '"') + 1;
}

static inline const char *field(const char *line, const char *name) {
  const char *value = find_field(line, name);
  REQUIRE(value != NULL);
  return value;
}

static inline void read_name(char to[LONGEST_NAME + 1], const char *value) {
  REQUIRE(sscanf(value, "%63[^\"]", to) == 1);
}

static inline uint32_t hex_size(const char *hex) { return (uint32_t)strcspn(hex, "\"") / 2; }

static inline void read_hex(uint8_t *to, size_t size, const char *hex) {
  REQUIRE(hex_size(hex) == size);
  for (size_t i = 0; i < size; i++)
    to[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

#endif
