/* An input is a list of steps: a kind (1), a size (1) and that many bytes. */
#ifndef EDGESEAL_FUZZ_STEPS_H
#define EDGESEAL_FUZZ_STEPS_H

#include <stdio.h>

#include "rig.h"

static bool take_step(es_bytes *input, uint8_t *kind, es_bytes *bytes) {
  if (input->size < 2) return false;
  *kind = input->data[0];
  *bytes = (es_bytes){input->data + 2, es_min(input->data[1], input->size - 2)};
  *input = (es_bytes){bytes->data + bytes->size, input->size - 2 - bytes->size};
  return true;
}

/* Says once that an input has come this far. */
static void landmark(const char *text) {
  static bool said;
  if (!said) fprintf(stderr, "%s\n", text);
  said = true;
}

#endif
